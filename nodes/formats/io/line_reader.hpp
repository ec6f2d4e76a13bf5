// Reads the lines of a text file or pipe, with LF, CR or CRLF terminators.
#pragma once

#include "nodes/formats/io/input_file.hpp"

namespace avrflow {

class LineReader {
 public:
  /// If `encoding` is empty, the bytes are not converted.
  explicit LineReader(InputPtr input, const std::string& encoding = "");

  /// The next line without terminator, valid until the next call. See InputFile::padding_bytes.
  std::optional<std::string_view> read_line();
  /// Whether `read_line` can return without blocking on a pipe.
  bool is_line_ready();
  /// The buffered bytes from the start of the next line, for a caller that splits lines itself.
  std::string_view get_unread_bytes();
  /// Consumes `byte_count` of those bytes, which must hold `line_count` complete lines.
  void consume_lines(Index byte_count, Index line_count);
  /// The number of the last line returned.
  Index get_line_number() const { return line_number_; }
  SourceLocation get_location(Index column = 0) const {
    return {input_->get_location().file, line_number_, column};
  }
  InputFile& get_input() const { return *input_; }

 private:
  bool find_line_end();

  InputPtr input_;
  Index line_number_ = 0;
  std::size_t searched_bytes_ = 0;  ///< Buffered bytes known to hold no line terminator.
  bool is_after_carriage_return_ = false;
};

}  // namespace avrflow
