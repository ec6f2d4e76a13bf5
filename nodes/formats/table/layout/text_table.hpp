// A table in a text file or pipe. Detects its first data row, separator and header from the first
// lines only, and reads no more lines than necessary.
#pragma once

#include <deque>
#include <set>

#include "nodes/formats/io/line_reader.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/formats/table/layout/line_shape.hpp"
#include "nodes/formats/table/layout/table_metadata.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {

class TextTable {
 public:
  /// The number of rows inspected to resolve an ambiguous layout.
  static constexpr std::size_t layout_detection_row_count = 32;

  TextTable(InputPtr input, const ReadOptions& options);

  char get_separator() const { return separator_; }
  /// Returns 0 while every number has been an integer.
  char get_decimal_mark() const { return decimal_; }
  const std::vector<std::string>& get_column_names() const { return names_; }
  std::string get_column_name(std::size_t column) const {
    return column < names_.size() ? names_[column] : "";
  }
  /// The unit from the header's unit line.
  std::string get_column_unit(std::size_t column) const {
    return column < units_.size() ? units_[column] : "";
  }
  TableMetadata& get_metadata() { return metadata_; }

  /// Valid before the first `read_line`. Returns null past the end of input or the buffer limit.
  const Cells* peek_row(std::size_t row);
  /// The number in a cell of a peeked row, or NaN. `parse_cell` reports an invalid cell later.
  double peek_number(std::size_t row, std::size_t column);
  /// Like `peek_number`, but also parses timestamps, which may resolve the day and month order.
  double peek_time(std::size_t row, std::size_t column, std::optional<std::size_t> date_column);
  /// Calls `peek_time` for up to `max_count` rows.
  std::vector<double> peek_times(std::size_t column, std::size_t max_count,
                                 std::optional<std::size_t> date_column = {});
  /// Discards the first row, and returns its location. Requires a successful `peek_row(1)`.
  SourceLocation drop_first_row();
  /// Treats a first row of column indices, as written by pandas, as the header.
  void infer_numbered_header();
  /// Whether more than one content line precedes the data rows.
  bool has_preamble() const {
    return find_previous_content_line(next_line_index_) &&
           find_previous_content_line(*find_previous_content_line(next_line_index_));
  }
  /// Whether `peek_row` has reached the end of the input.
  bool has_reached_end() const { return has_reached_end_; }

  bool is_live() const { return lines_.get_input().is_live(); }
  /// Whether ReadOptions::missing is set, so that the rows may differ from the raw input bytes.
  bool has_missing_marks() const { return !missing_marks_.empty(); }
  /// Whether the first cell of `line` equals that of a line before the data rows.
  bool has_preamble_key(std::string_view line) const;
  /// Throws if `line` is a repeated header with different column names.
  void check_names(std::string_view line) const;
  TimestampParser& get_timestamp_parser() { return timestamp_parser_; }

  /// Returns the next line, starting at the first data row. Includes comments and blank lines.
  std::optional<std::string_view> read_line();
  bool is_ready() { return has_buffered_lines() || lines_.is_line_ready(); }
  /// Whether peeked lines remain to be read. The lines after them come from `get_line_reader`.
  bool has_buffered_lines() const { return next_line_index_ < buffered_lines_.size(); }
  LineReader& get_line_reader() { return lines_; }
  const LineReader& get_line_reader() const { return lines_; }
  /// The number of the line that `read_line` last returned.
  Index get_line_number() const {
    return current_line_number_ > 0 ? current_line_number_ : lines_.get_line_number();
  }
  /// The location of `column` in the current line.
  SourceLocation get_cell_location(std::size_t column) const;
  SourceLocation get_file_location() const { return lines_.get_input().get_location(); }

  /// Parses `cell` of the current line. Returns NaN for a missing value, and throws if invalid.
  double parse_cell(std::string_view cell, std::size_t column);
  /// Like `parse_cell`, for a timestamp. Returns seconds.
  double parse_time(std::string_view cell, std::size_t column, std::string_view date_cell = {});

 private:
  struct Line {
    Index line_number;
    std::string text;
    Cells cells;  ///< Set only for data rows.
  };

  std::optional<std::string_view> read_logical_line();
  std::string_view replace_missing_marks(std::string_view line);
  bool buffer_line(std::size_t line);
  /// The nearest line that is neither blank nor a comment: at or after `line`, or before `line`.
  std::optional<std::size_t> find_next_content_line(std::size_t line);
  std::optional<std::size_t> find_previous_content_line(std::size_t line) const;
  LineProfile profile_line(std::size_t line) const;
  std::optional<std::size_t> find_first_row();
  bool starts_data_rows(std::size_t line, const LineProfile& profile);
  void include_rows_above();
  void include_empty_rows();
  bool is_above_header(std::size_t line);
  void resolve_single_comma();
  void detect_decimal_mark();
  void read_metadata();
  void read_header();
  void check_first_row(std::size_t header_line);
  bool read_keyed_names(std::size_t column_count);
  void read_header_without_rows();
  std::vector<std::string> split_header_line(std::string_view line) const;

  LineReader lines_;
  std::string joined_line_;
  bool joins_lines_ = true;
  std::vector<std::string> missing_marks_;
  std::string replaced_line_;
  TimestampParser timestamp_parser_;
  char separator_;
  char decimal_;
  std::deque<Line> buffered_lines_;
  Index buffered_byte_count_ = 0;
  bool has_reached_end_ = false;
  std::size_t next_line_index_ = 0;  ///< Into `buffered_lines_`; initially the first data row.
  std::vector<std::size_t> row_line_indices_;      ///< The buffered lines that `peek_row` returned.
  Index current_line_number_ = 0;                  ///< 0 unless the current line was buffered.
  std::optional<std::size_t> skipped_line_index_;  ///< A preamble line that resembles a data row.
  std::vector<std::string> names_;
  std::vector<std::string> units_;
  std::set<std::string> preamble_keys_;  ///< The first cell of each line above the rows.
  std::string names_line_;
  bool has_layout_ = false;
  TableMetadata metadata_;
};

/// Whether `line` contains only whitespace and separators.
inline bool is_empty_row(std::string_view line) {
  return line.find_first_not_of(" \t,;|") == std::string_view::npos;
}

inline std::string_view get_cell_or_empty(const Cells& cells, std::size_t column) {
  return column < cells.size() ? cells[column] : "";
}

}  // namespace avrflow
