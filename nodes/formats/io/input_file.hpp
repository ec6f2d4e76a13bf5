// Buffered input from a file or a pipe. The buffer grows only with the bytes actually received.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include <span>
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/formats/io/text_decoder.hpp"

namespace avrflow {

/// A stream of bytes other than a file's own.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Blocks for at least one byte. Returns their count, which is 0 only at the end.
  virtual Index read_bytes(std::span<char> destination) = 0;
  virtual bool wait_for_data(std::chrono::milliseconds timeout) = 0;
};

class InputFile {
 public:
  /// The number of readable zero bytes after the buffered bytes.
  static constexpr Index padding_bytes = 64;

  /// "-" is stdin.
  explicit InputFile(const std::string& path);
  InputFile(std::string name, bool is_live, std::unique_ptr<ByteSource> source);
  /// The range `bytes` of the regular file `descriptor`, which is duplicated.
  InputFile(std::string name, int descriptor, Range bytes);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  SourceLocation get_location() const { return {name_}; }
  /// Known for a regular file that is not being decompressed.
  std::optional<Index> size() const { return size_; }
  bool is_stdin() const { return is_stdin_; }
  bool is_live() const { return is_live_; }
  Index get_position() const { return fetched_bytes_ - (end_ - begin_); }
  /// Whether the user interrupted a pipe, in which case incomplete final data is not an error.
  bool is_interrupted() const { return is_live() && is_cancelled(); }

  /// The range `bytes` of a regular file, as a file of its own. Throws if it is incomplete.
  std::unique_ptr<InputFile> open_slice(Range bytes, std::string_view section) const;
  /// Copies the remaining bytes to a temporary file, which allows random access.
  std::unique_ptr<InputFile> spool_to_file();

  /// Converts all further bytes from `encoding` to UTF-8.
  void set_encoding(const std::string& encoding);

  std::string_view get_buffered_bytes() const {
    return {buffer_.get() + begin_, static_cast<std::size_t>(end_ - begin_)};
  }
  void consume_bytes(Index byte_count) { begin_ += byte_count; }
  /// Blocks for more bytes; returns false at the end. It may invalidate views of the buffer.
  bool fill_buffer();
  /// Returns false if `fill_buffer` would still block after `timeout`.
  bool wait_for_data(std::chrono::milliseconds timeout);
  /// Returns all buffered bytes, once there are at least `byte_count` or the input has ended.
  std::string_view peek_bytes(Index byte_count);
  /// Consumes exactly `byte_count` bytes, or throws a truncation error that names `section`.
  std::string_view read_bytes(Index byte_count, std::string_view section);
  /// Whether the input continues with `prefix`. It blocks only until the result is determined.
  bool starts_with(std::string_view prefix);
  /// Skips `byte_count` bytes; throws like `read_bytes`.
  void skip_bytes(Index byte_count, std::string_view section);
  /// Reads at `offset` in a regular file, bypassing the buffer; throws like `read_bytes`.
  void read_bytes_at(Index offset, char* destination, Index byte_count,
                     std::string_view section) const;

  [[noreturn]] void throw_truncated_error(std::string_view section) const;

 private:
  void reserve_bytes(Index byte_count);
  Index fetch_bytes(std::span<char> destination);
  void decode_buffer_from(Index first_index);

  std::string name_;
  bool is_stdin_ = false;
  int descriptor_ = -1;
  std::unique_ptr<ByteSource> source_;  ///< Replaces the descriptor.
  bool is_live_ = false;
  bool is_slice_ = false;
  std::optional<Index> size_;
  Index initial_offset_ = 0;  ///< The initial file offset of a redirected stdin.
  Index fetched_bytes_ = 0;
  std::unique_ptr<char[]> buffer_;  // NOLINT(modernize-avoid-c-arrays): a vector would clear it
  Index capacity_ = 0;
  Index begin_ = 0;
  Index end_ = 0;
  bool has_ended_ = false;
  bool is_readable_ = false;  ///< By `wait_for_data`, which saves the next read a second poll.
  std::optional<TextDecoder> decoder_;
};

using InputPtr = std::unique_ptr<InputFile>;

/// Returns the extension in lower case, without the dot.
std::string get_extension(const std::string& path);
std::string remove_extension(const std::string& path);
/// Returns the name of the file that NAME.gz holds.
std::string remove_gzip_suffix(const std::string& path);
bool is_file(const std::string& path);
/// Whether `path` is "-", a device, a pipe or an open descriptor, which can have no sibling file.
bool is_stream(const std::string& path);

}  // namespace avrflow
