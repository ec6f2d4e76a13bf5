#include "nodes/formats/io/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "nodes/formats/io/input_file.hpp"

namespace avrflow {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = 1 << 16;

/// Follows a chain of symbolic links. The final target need not exist.
fs::path resolve_symlinks(fs::path path) {
  std::error_code error;
  for (int link_count = 0; link_count < 40 && fs::is_symlink(path, error); ++link_count)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path.has_parent_path() ? path : "." / path;
}

/// Calls `create` with temporary names in the directory of `target` until one is unused (another
/// host may have the same PID). Returns that name, or "" on an error other than EEXIST.
template <class Create>
std::string create_temporary_file(const fs::path& target, Create create) {
  static std::atomic<int> count = 0;
  for (;;) {
    std::string name = target.parent_path() / fmt::format(".avrflow-{}-{}.part", getpid(), count++);
    if (create(name)) return name;
    if (errno != EEXIST) return "";
  }
}

std::string get_descriptor_path(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

/// Opens an unnamed file (O_TMPFILE), deleted on process exit. Returns -1 if unsupported.
int open_unnamed_file([[maybe_unused]] const fs::path& directory) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0)
    return open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#endif
  return -1;
}

}  // namespace

// The destructor also runs if a delegating constructor throws.
OutputFile::OutputFile(std::string path, OutputKind kind) : OutputFile(std::move(path)) {
  set_kind(std::move(kind));
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  buffer_.reserve(buffer_bytes);
  if (is_stream(path_)) check_not_input(path_, {});
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    path_ = "stdout";
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (is_stream(path_)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    check_write_result(exists ? access(path_.c_str(), W_OK) == 0
                              : errno == ENOENT && !path_.empty());
    const fs::path target = resolve_symlinks(path_);
    target_path_ = target;
    descriptor_ = open_unnamed_file(target.parent_path());
    if (descriptor_ < 0)
      temporary_path_ = create_temporary_file(target, [&](const std::string& name) {
        return (descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >=
               0;
      });
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & 0777);
  }
  check_write_result(descriptor_ >= 0);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty() && !is_published_) unlink(temporary_path_.c_str());
}

void OutputFile::check_write_result(bool succeeded) const {
  if (succeeded) return;
  const int error_number = errno;
  if (error_number == EPIPE) throw BrokenPipe();
  fail(SourceLocation{path_}, "cannot write: {}", std::strerror(error_number));
}

void OutputFile::write_unbuffered(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written_count = ::write(descriptor_, bytes.data(), bytes.size());
    if (written_count >= 0) {
      bytes.remove_prefix(written_count);
    } else if (errno == EAGAIN) {
      pollfd poll_request{descriptor_, POLLOUT, 0};
      poll(&poll_request, 1, -1);
    } else {
      check_write_result(errno == EINTR);
    }
  }
}

void OutputFile::write_bytes(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > buffer_bytes) flush_buffer();
  if (bytes.size() >= buffer_bytes)
    write_unbuffered(bytes);
  else
    buffer_ += bytes;
}

void OutputFile::flush_buffer() {
  write_unbuffered(buffer_);
  buffer_.clear();
}

void OutputFile::rewrite_start(std::string_view bytes) {
  flush_buffer();
  check_write_result(lseek(descriptor_, 0, SEEK_SET) == 0);
  write_unbuffered(bytes);
  check_write_result(lseek(descriptor_, 0, SEEK_END) >= 0);
}

void OutputFile::set_kind(OutputKind kind) {
  kind_ = std::move(kind);
  if (is_direct()) return;
  check_not_input(path_, kind_);
  // Without a signature, a rerun is recognised only by comparing the complete output.
  if (!kind_.signature.empty() && !can_replace_file(target_path_, kind_)) throw_overwrite_error();
}

void OutputFile::throw_overwrite_error() const {
  fail(SourceLocation{path_},
       "the file exists, and is not an unmodified output of this kind ({}); write to another file, "
       "or give {} to replace it",
       kind_.name, Setting{"force"});
}

bool OutputFile::equals_target() {
  flush_buffer();
  std::ifstream new_file(
      temporary_path_.empty() ? get_descriptor_path(descriptor_) : temporary_path_,
      std::ios::binary);
  std::ifstream existing(target_path_, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(new_file), Bytes(), Bytes(existing), Bytes());
}

void OutputFile::check_target(const std::string& suffix) {
  if (is_direct()) return;
  check_not_input(path_ + suffix, kind_);
  if (suffix.empty() && !can_replace_file(target_path_, kind_) && !equals_target())
    throw_overwrite_error();
}

void OutputFile::rename_file(const std::string& name) {
  if (temporary_path_.empty()) {
    temporary_path_ = create_temporary_file(target_path_, [&](const std::string& link) {
      return linkat(AT_FDCWD, get_descriptor_path(descriptor_).c_str(), AT_FDCWD, link.c_str(),
                    AT_SYMLINK_FOLLOW) == 0;
    });
    check_write_result(!temporary_path_.empty());
  }
  check_write_result(rename(temporary_path_.c_str(), name.c_str()) == 0);
  temporary_path_ = name;
  is_published_ = true;
}

void OutputFile::publish_partial(std::string_view trailer) {
  flush_buffer();
  if (is_direct()) return;
  if (!trailer.empty())
    check_write_result(
        pwrite(descriptor_, trailer.data(), trailer.size(), lseek(descriptor_, 0, SEEK_CUR)) >= 0);
  if (is_published_) return;
  check_target(".partial");
  // Fail early, so that a live run does not fail only at its final commit.
  if (!can_replace_file(target_path_, kind_)) throw_overwrite_error();
  rename_file(target_path_ + ".partial");
}

void OutputFile::commit_output(const std::string& suffix) {
  if (descriptor_ < 0) return;
  check_target(suffix);
  flush_buffer();
  if (is_direct()) return;
  const std::string name = target_path_ + suffix;
  // Some file systems report a full disk only on fsync: check before replacing a valid file.
  if (access(name.c_str(), F_OK) == 0)
    check_write_result(fsync(descriptor_) == 0 || errno == EINVAL);
  // Others report it on close: close a duplicate descriptor to check before the rename.
  check_write_result(close(dup(descriptor_)) == 0);
  stamp_output(descriptor_, kind_);
  rename_file(name);
  close(std::exchange(descriptor_, -1));
}

}  // namespace avrflow
