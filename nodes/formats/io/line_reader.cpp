#include "nodes/formats/io/line_reader.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {

LineReader::LineReader(InputPtr input, const std::string& encoding) : input_(std::move(input)) {
  if (!encoding.empty()) input_->set_encoding(encoding);
  if (input_->starts_with("\xEF\xBB\xBF")) input_->consume_bytes(3);
}

std::string_view LineReader::get_unread_bytes() {
  if (is_after_carriage_return_ && !input_->get_buffered_bytes().empty()) {
    if (input_->get_buffered_bytes()[0] == '\n') input_->consume_bytes(1);
    is_after_carriage_return_ = false;
  }
  return input_->get_buffered_bytes();
}

void LineReader::consume_lines(Index byte_count, Index line_count) {
  input_->consume_bytes(byte_count);
  line_number_ += line_count;
  if (byte_count > 0) searched_bytes_ = 0;
}

bool LineReader::find_line_end() {
  const std::string_view bytes = get_unread_bytes();
  while (searched_bytes_ < bytes.size() && bytes[searched_bytes_] != '\n' &&
         bytes[searched_bytes_] != '\r')
    ++searched_bytes_;
  if (searched_bytes_ > limits::max_line_bytes)
    fail(SourceLocation{get_location().file, line_number_ + 1},
         "the line is longer than the limit of {} bytes", limits::max_line_bytes);
  return searched_bytes_ < bytes.size();
}

bool LineReader::is_line_ready() { return !input_->is_live() || find_line_end(); }

std::optional<std::string_view> LineReader::read_line() {
  while (!find_line_end() && input_->fill_buffer()) continue;
  const std::string_view bytes = input_->get_buffered_bytes();
  const bool has_terminator = searched_bytes_ < bytes.size();
  if (!has_terminator && (bytes.empty() || input_->is_interrupted())) return std::nullopt;
  const std::string_view line = bytes.substr(0, searched_bytes_);
  is_after_carriage_return_ = has_terminator && bytes[searched_bytes_] == '\r';
  input_->consume_bytes(std::ssize(line) + has_terminator);
  searched_bytes_ = 0;
  ++line_number_;
  return line;
}

}  // namespace avrflow
