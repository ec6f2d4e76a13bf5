#include "graphs/tasks/archive/result_directory.hpp"

#include <fstream>

#include "graphs/tasks/archive/digest.hpp"
#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow {
namespace {

namespace fs = std::filesystem;

void create_result_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) fail(SourceLocation{directory}, "cannot create the directory: {}", error.message());
}

struct Stamp {
  std::string result_digest;
  std::string recording_path;
};

Stamp read_stamp(const fs::path& path) {
  Stamp stamp;
  std::ifstream file(path);
  std::getline(std::getline(file, stamp.result_digest), stamp.recording_path);
  return stamp;
}

}  // namespace

ResultDirectory::ResultDirectory(const std::string& directory, std::string suffix)
    : directory_(directory), suffix_(std::move(suffix)) {
  create_result_directory(directory_);
}

fs::path ResultDirectory::get_stamp_path(const std::string& name) const {
  return directory_ / ".stamps" / (name + suffix_ + ".stamp");
}

// The stamp's digest covers the result's contents too, so a process killed between the two writes
// cannot leave a wrong result marked as up to date.
bool ResultDirectory::write_if_stale(
    const std::string& name, const std::string& recording_path, const std::string& input_digest,
    const std::function<void(const std::string& path)>& write_result) const {
  const fs::path result_path = get_result_path(name);
  const auto compute_result_digest = [&] {
    return compute_digest(input_digest + compute_file_digest(result_path));
  };
  // Restore a .stale result: the cause of the failure, such as a wrong option, may have been fixed.
  std::error_code lookup_error;
  if (!fs::exists(result_path, lookup_error))
    fs::rename(get_result_path(name) + ".stale", result_path, lookup_error);
  const Stamp previous_stamp = read_stamp(get_stamp_path(name));
  const std::string absolute_recording_path = fs::absolute(recording_path).lexically_normal();
  const bool is_current = !previous_stamp.result_digest.empty() &&
                          previous_stamp.result_digest == compute_result_digest();
  if (is_current && previous_stamp.recording_path == absolute_recording_path) return true;

  create_result_directory(result_path.parent_path());
  create_result_directory(get_stamp_path(name).parent_path());
  if (!is_current) write_result(result_path);
  OutputFile file(get_stamp_path(name));
  file.write_bytes(compute_result_digest() + "\n" + absolute_recording_path + "\n");
  file.commit_output();
  return is_current;
}

std::optional<std::string> ResultDirectory::find_removed_recording(const std::string& name) const {
  const fs::path recording_path = read_stamp(get_stamp_path(name)).recording_path;
  // The archive root is one level above the recording for each path component of `name`.
  fs::path root = recording_path;
  for ([[maybe_unused]] const fs::path& part : fs::path(name)) root = root.parent_path();
  std::error_code lookup_error;
  const bool is_removed = fs::is_directory(root, lookup_error) &&
                          !fs::exists(recording_path, lookup_error) &&
                          !fs::exists(recording_path.string() + ".hea", lookup_error);
  return is_removed ? std::optional(recording_path.string()) : std::nullopt;
}

void ResultDirectory::mark_stale(const std::string& name) const {
  std::error_code lookup_error;
  if (fs::exists(get_stamp_path(name), lookup_error))
    fs::rename(get_result_path(name), get_result_path(name) + ".stale", lookup_error);
}

}  // namespace avrflow
