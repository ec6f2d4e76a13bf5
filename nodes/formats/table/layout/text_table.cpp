// Reads a table's lines and parses their cells. text_table_rows.cpp finds the first data row, and
// text_table_header.cpp reads the column names.
#include "nodes/formats/table/layout/text_table.hpp"

#include <cmath>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/contract/signal.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

constexpr int max_lines_per_row = 64;

char parse_separator_name(const std::string& name) {
  if (name.size() <= 1 && name != "\"" && name != "." && !is_digit(name[0])) return name[0];
  for (const auto& [word, mark] :
       {std::pair{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}})
    if (convert_to_lowercase(name) == word) return mark;
  fail<UsageError>("{} must be comma, semicolon, tab, space or a single character, not {}",
                   Setting{"separator"}, quote_for_message(name));
}

char parse_decimal_name(const std::string& name) {
  if (name.empty()) return 0;
  if (is_one_of(convert_to_lowercase(name), {"point", "dot", "."})) return '.';
  if (is_one_of(convert_to_lowercase(name), {"comma", ","})) return ',';
  fail<UsageError>("{} must be point or comma, not {}", Setting{"decimal"},
                   quote_for_message(name));
}

char find_decimal_mark(std::string_view cell) {
  const std::size_t position = cell.find_first_of(".,");
  return position == npos ? '\0' : cell[position];
}

/// Whether `cell` may have a thousands separator: '.' if `separator` is ';', and otherwise ','.
bool is_ambiguous_number(std::string_view cell, char separator) {
  return has_thousands_pattern(cell, separator == ';' ? '.' : ',');
}

/// Audacity writes a start, an end and a label between tabs, and never quotes.
bool is_audacity_row(std::string_view line) {
  Cells cells;
  split_cells(line, '\t', cells);
  return cells.size() == 3 && classify_cell(cells[0]) == CellType::number &&
         classify_cell(cells[1]) == CellType::number;
}

[[noreturn]] void throw_ambiguous_number_error(std::string_view cell,
                                               const SourceLocation& location) {
  fail(location,
       "{} contains either a decimal mark or a thousands separator; specify {} for a decimal mark, "
       "or save the numbers without thousands separators",
       quote_for_message(cell),
       Setting{"decimal", find_decimal_mark(cell) == ',' ? "comma" : "point"});
}

}  // namespace

TextTable::TextTable(InputPtr input, const ReadOptions& options)
    : lines_(std::move(input), options.encoding),
      missing_marks_(options.missing),
      timestamp_parser_(options.date_order),
      separator_(parse_separator_name(options.separator)),
      decimal_(parse_decimal_name(options.decimal)) {
  if (lines_.get_input().starts_with("\xFF\xFE") || lines_.get_input().starts_with("\xFE\xFF"))
    fail(get_file_location(),
         "the file is UTF-16 text; save it as UTF-8, or specify {} (for labels, {})",
         Setting{"encoding", "UTF-16"}, Setting{"label_encoding"});
  for (int i = 0; i < options.skip_lines.value_or(0) && lines_.read_line(); ++i) continue;
  if (buffer_line(0) && buffered_lines_[0].text.size() == 5 &&
      convert_to_lowercase(buffered_lines_[0].text).starts_with("sep=")) {
    if (!separator_) separator_ = buffered_lines_[0].text[4];
    buffered_lines_[0].text.clear();
  }
  const auto row = find_first_row();
  if (!row) {
    read_header_without_rows();
    return;
  }
  next_line_index_ = *row;
  if (!separator_) {
    separator_ = profile_line(next_line_index_).separator;
    resolve_single_comma();
  }
  include_rows_above();
  // An unmatched quote in a live stream must not consume the following lines.
  joins_lines_ = !is_live() || buffered_lines_[next_line_index_].text.find('"') != npos;
  has_layout_ = true;
  if (skipped_line_index_ && *skipped_line_index_ < next_line_index_)
    emit_warning(
        SourceLocation{get_file_location().file, buffered_lines_[*skipped_line_index_].line_number}
            .format_prefix() +
        "this line is read as a title, and not as a row");
  detect_decimal_mark();
  read_metadata();
  read_header();
  include_empty_rows();
}

/// Reads a line, and joins the following lines while a quoted cell contains a line break.
std::optional<std::string_view> TextTable::read_logical_line() {
  auto line = lines_.read_line();
  if (line && has_missing_marks()) line = replace_missing_marks(*line);
  if (!line || !joins_lines_ || is_comment(*line) || !ends_within_quotes(*line) ||
      is_audacity_row(*line))
    return line;
  const SourceLocation start = lines_.get_location();
  joined_line_ = *line;
  for (int count = 1; ends_within_quotes(joined_line_); ++count) {
    line = lines_.read_line();
    if (!line || count == max_lines_per_row || std::ssize(joined_line_) > limits::max_line_bytes)
      fail(start, "a quote opens in this line, and has no closing quote");
    (joined_line_ += ' ') += *line;
  }
  return joined_line_;
}

std::string_view TextTable::replace_missing_marks(std::string_view line) {
  const auto is_cell_boundary = [&](std::size_t index) {
    if (index >= replaced_line_.size()) return true;
    const char c = replaced_line_[index];
    return c == ',' ? decimal_ != ',' && !is_one_of({&separator_, 1}, {";", "\t"})
                    : c == separator_ || std::string_view(" \t;|\"").find(c) != npos;
  };
  replaced_line_ = line;
  for (const std::string& mark : missing_marks_)
    for (std::size_t position = 0;
         !mark.empty() && (position = replaced_line_.find(mark, position)) != npos; ++position)
      if (is_cell_boundary(position - 1) && is_cell_boundary(position + mark.size()))
        replaced_line_.replace(position, mark.size(), "nan");
  return replaced_line_;
}

bool TextTable::buffer_line(std::size_t line) {
  while (line >= buffered_lines_.size() && !has_reached_end_ &&
         buffered_byte_count_ <= limits::max_header_bytes) {
    const auto text = read_logical_line();
    has_reached_end_ = !text;
    if (has_reached_end_) break;
    if (text->find('\0') != npos && !(has_layout_ && is_live()))
      fail(lines_.get_location(),
           "this line contains a NUL byte, so the file is not text, nor a format that avrflow "
           "formats lists; convert it to one of those or, only if it is raw samples without a "
           "header, give their type as {}",
           Setting{"format"});
    buffered_lines_.push_back({lines_.get_line_number(), std::string(*text)});
    buffered_byte_count_ += std::ssize(*text) + 32;
  }
  return line < buffered_lines_.size();
}

std::optional<std::size_t> TextTable::find_next_content_line(std::size_t line) {
  for (; buffer_line(line); ++line)
    if (!is_empty_row(buffered_lines_[line].text) && !is_comment(buffered_lines_[line].text))
      return line;
  return std::nullopt;
}

std::optional<std::size_t> TextTable::find_previous_content_line(std::size_t line) const {
  while (line-- > 0)
    if (!is_empty_row(buffered_lines_[line].text) && !is_comment(buffered_lines_[line].text))
      return line;
  return std::nullopt;
}

void TextTable::detect_decimal_mark() {
  std::set<std::size_t> integer_columns;  // Columns with a number without a decimal mark.
  std::vector<std::pair<std::size_t, std::size_t>> ambiguous_cells;
  for (std::size_t r = 0;
       !decimal_ && r < (ambiguous_cells.empty() ? 1 : layout_detection_row_count) && peek_row(r);
       ++r)
    for (std::size_t c = 0; c < peek_row(r)->size(); ++c) {
      const std::string_view cell = (*peek_row(r))[c];
      if (classify_cell(cell) != CellType::number) continue;
      if (is_ambiguous_number(cell, separator_))
        ambiguous_cells.emplace_back(r, c);
      else if (!find_decimal_mark(cell))
        integer_columns.insert(c);
      else if (!decimal_)
        decimal_ = find_decimal_mark(cell);
    }
  if (decimal_ || ambiguous_cells.empty()) return;
  for (const auto& [r, c] : ambiguous_cells)
    if (integer_columns.contains(c))
      throw_ambiguous_number_error(
          (*peek_row(r))[c],
          {get_file_location().file, buffered_lines_[row_line_indices_[r]].line_number,
           static_cast<Index>(c + 1)});
  const std::string_view cell = (*peek_row(ambiguous_cells[0].first))[ambiguous_cells[0].second];
  decimal_ = find_decimal_mark(cell);
  emit_warning(fmt::format("{}{} is read as having a decimal mark, not a thousands separator",
                           get_file_location().format_prefix(), quote_for_message(cell)));
}

const Cells* TextTable::peek_row(std::size_t row) {
  while (row >= row_line_indices_.size()) {
    const auto line = find_next_content_line(
        row_line_indices_.empty() ? next_line_index_ : row_line_indices_.back() + 1);
    if (!line) return nullptr;
    row_line_indices_.push_back(*line);
    split_cells(buffered_lines_[*line].text, separator_, buffered_lines_[*line].cells);
  }
  return &buffered_lines_[row_line_indices_[row]].cells;
}

double TextTable::peek_number(std::size_t row, std::size_t column) {
  const std::string_view text = get_cell_or_empty(*peek_row(row), column);
  return parse_cell_number(text, text.find(',') == npos ? '.' : ',').value_or(missing);
}

double TextTable::peek_time(std::size_t row, std::size_t column,
                            std::optional<std::size_t> date_column) {
  if (const double number = peek_number(row, column); !std::isnan(number)) return number;
  const Cells& cells = *peek_row(row);
  return timestamp_parser_
      .parse_seconds(get_cell_or_empty(cells, column),
                     date_column ? get_cell_or_empty(cells, *date_column) : "")
      .value_or(missing);
}

std::vector<double> TextTable::peek_times(std::size_t column, std::size_t max_count,
                                          std::optional<std::size_t> date_column) {
  std::vector<double> values;
  while (values.size() < max_count && peek_row(values.size()))
    values.push_back(peek_time(values.size(), column, date_column));
  return values;
}

SourceLocation TextTable::drop_first_row() {
  const Index line = buffered_lines_[row_line_indices_[0]].line_number;
  row_line_indices_.erase(row_line_indices_.begin());
  next_line_index_ = row_line_indices_[0];
  return {get_file_location().file, line};
}

std::optional<std::string_view> TextTable::read_line() {
  if (!has_buffered_lines()) {
    buffered_lines_.clear();
    current_line_number_ = 0;
    return read_logical_line();
  }
  current_line_number_ = buffered_lines_[next_line_index_].line_number;
  return buffered_lines_[next_line_index_++].text;
}

SourceLocation TextTable::get_cell_location(std::size_t column) const {
  return {get_file_location().file, get_line_number(), static_cast<Index>(column + 1)};
}

double TextTable::parse_time(std::string_view cell, std::size_t column,
                             std::string_view date_cell) {
  if (const auto seconds = timestamp_parser_.parse_seconds(cell, date_cell)) return *seconds;
  if (timestamp_parser_.needs_date_order())
    fail<UsageError>(
        get_cell_location(column),
        "the date in {} has an ambiguous day and month order; specify {} or month_first",
        quote_for_message(date_cell.empty() ? cell : date_cell),
        Setting{"date_order", "day_first"});
  if (classify_cell(cell) > CellType::missing_value)
    fail(get_cell_location(column), "{} is not a date or a time",
         quote_for_message(trim_whitespace(fmt::format("{} {}", date_cell, cell))));
  return missing;
}

double TextTable::parse_cell(std::string_view cell, std::size_t column) {
  if (const auto number = parse_cell_number(cell, decimal_                         ? decimal_
                                                  : find_decimal_mark(cell) == ',' ? ','
                                                                                   : '.')) {
    if (!decimal_ && is_ambiguous_number(cell, separator_))
      throw_ambiguous_number_error(cell, get_cell_location(column));
    if (!decimal_) decimal_ = find_decimal_mark(cell);
    return std::isfinite(*number) ? *number : missing;
  }
  const CellType cell_type = classify_cell(cell);
  if (cell_type == CellType::empty || cell_type == CellType::missing_value) return missing;
  if (const auto flag = parse_boolean(cell)) return *flag;
  if (cell_type == CellType::number)
    fail(get_cell_location(column),
         "{} is not a number when the decimal mark is a {}; save the numbers with one kind of "
         "decimal mark and no thousands separators",
         quote_for_message(strip_quotes(cell)), decimal_ == ',' ? "comma" : "point");
  const bool has_digit_grouping =
      is_number_like(cell) && (std::ranges::count(cell, '.') + std::ranges::count(cell, ',') > 1 ||
                               cell.find("\u00a0") != npos);
  fail(get_cell_location(column), "{} is not a number{}", quote_for_message(strip_quotes(cell)),
       has_digit_grouping ? "; save the numbers without thousands separators" : "");
}

}  // namespace avrflow
