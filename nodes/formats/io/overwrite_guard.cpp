#include "nodes/formats/io/overwrite_guard.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <fstream>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/labels.hpp"

namespace avrflow {
namespace {

constexpr const char* stamp_attribute = "user.avrflow";

/// Returns null if the overwrite guard is disabled.
const OverwritePolicy* get_overwrite_policy() {
  const CallContext* const context = get_call_context();
  return context && context->overwrite_policy ? &*context->overwrite_policy : nullptr;
}

/// Formats the size and modification time, which any edit changes.
std::string format_file_version(const struct stat& status) {
  return fmt::format("{} {}.{} ", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string format_stamp(const struct stat& status, const OutputKind& kind) {
  return fmt::format("{}{} {} {}", format_file_version(status), kind.name,
                     get_overwrite_policy() ? get_overwrite_policy()->command : "",
                     kind.recording_path);
}

std::string read_stamp(const std::string& path) {
  std::string stamp(512, '\0');
  stamp.resize(
      std::max<ssize_t>(0, getxattr(path.c_str(), stamp_attribute, stamp.data(), stamp.size())));
  return stamp;
}

std::string read_file_prefix(const std::string& path) {
  std::string head(4096, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head;
}

/// Label files have the same columns as detections, with a score of 1 in every row.
bool has_only_unit_scores(std::string_view head) {
  std::vector<std::string_view> lines;
  std::vector<std::string_view> cells;
  split_cells(head, '\n', lines);
  int row_count = 0;
  for (std::size_t i = 1; i + 1 < lines.size(); ++i, ++row_count) {
    split_cells(lines[i], lines[0].find('\t') == std::string_view::npos ? ',' : '\t', cells);
    if (cells.size() > 2 && cells[2] != "1" && cells[2] != "1\r") return false;
  }
  return row_count > 0;
}

}  // namespace

void register_input(const std::string& path) {
  if (!get_overwrite_policy()) return;
  struct stat status {};
  const int failed = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  if (failed || !S_ISREG(status.st_mode)) return;
  get_call_context()->add_input({status.st_dev, status.st_ino}, path == "-" ? "on stdin" : path);
}

void check_not_input(const std::string& path, const OutputKind& kind) {
  struct stat status {};
  if (!get_overwrite_policy() ||
      (path == "-" ? fstat(STDOUT_FILENO, &status) : stat(path.c_str(), &status)) != 0)
    return;
  const auto input = get_call_context()->find_input({status.st_dev, status.st_ino});
  if (!input) return;
  const bool is_update =
      (kind.name == "labels" && is_sidecar_name(path)) ||
      (kind.name == "model" && read_file_prefix(path).find("nodes:") != std::string::npos);
  if (is_update && get_overwrite_policy()->force) return;
  const SourceLocation output{path == "-" ? "stdout" : path};
  if (is_update)
    fail<UsageError>(output, "this would overwrite the input {}; write to another file, or give {}",
                     *input, Setting{"force"});
  fail<UsageError>(output, "this would overwrite the input {}; write to another file", *input);
}

bool can_replace_file(const std::string& path, const OutputKind& kind) {
  struct stat status {};
  if (!get_overwrite_policy() || get_overwrite_policy()->force || kind.name.empty() ||
      stat(path.c_str(), &status) != 0 || status.st_size == 0)
    return true;
  const std::string stamp = read_stamp(path);
  if (stamp == format_stamp(status, kind)) return true;
  const std::string head = read_file_prefix(path);
  if (kind.signature.empty() || head.find(kind.signature) == std::string::npos) return false;
  if (kind.name != "events") return true;
  // Manually edited detections count as labels.
  return !is_sidecar_name(path) &&
         (stamp.empty() ? !has_only_unit_scores(head)
                        : stamp.starts_with(format_file_version(status) + kind.name));
}

void stamp_output(int descriptor, const OutputKind& kind) {
  struct stat status {};
  if (kind.name.empty() || fstat(descriptor, &status) != 0) return;
  const std::string stamp = format_stamp(status, kind);
  fsetxattr(descriptor, stamp_attribute, stamp.data(), stamp.size(), 0);
}

}  // namespace avrflow
