// An output file that is created atomically.
#pragma once

#include <string>
#include <string_view>

#include "nodes/contract/index.hpp"
#include "nodes/formats/io/overwrite_guard.hpp"

namespace avrflow {

/// The reader of stdout closed the pipe (EPIPE). The program exits without a message.
class BrokenPipe : public std::exception {};

/// Buffered output. Unless it is committed or published, it leaves no file, even if the process is
/// killed.
class OutputFile {
 public:
  /// "-" is stdout. Throws immediately if the file cannot be created.
  explicit OutputFile(std::string path);
  /// Also throws if an output of `kind` may not replace the existing file.
  OutputFile(std::string path, OutputKind kind);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// For a kind that is known only after the file is opened. It throws as the constructor does.
  void set_kind(OutputKind kind);
  void write_bytes(std::string_view bytes);
  void flush_buffer();
  /// Flushes, and makes a non-direct file visible as PATH.partial until it is committed. `trailer`
  /// is appended provisionally; the next write overwrites it.
  void publish_partial(std::string_view trailer = {});
  /// Throws if `commit_output` would replace a protected file, such as an input opened meanwhile.
  void check_target(const std::string& suffix = "");
  /// Atomically renames the file to its path followed by `suffix`.
  void commit_output(const std::string& suffix = "");

  /// Whether writes go directly to a pipe or a device, and cannot be undone.
  bool is_direct() const { return target_path_.empty(); }
  /// Replaces the first bytes of a file that is not direct.
  void rewrite_start(std::string_view bytes);

 private:
  void write_unbuffered(std::string_view bytes);
  void check_write_result(bool succeeded) const;
  bool equals_target();
  [[noreturn]] void throw_overwrite_error() const;
  void rename_file(const std::string& name);

  std::string path_;
  std::string target_path_;     ///< The path with symbolic links resolved.
  std::string temporary_path_;  ///< The current temporary name; empty for an unnamed file.
  OutputKind kind_;
  bool is_published_ = false;
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace avrflow
