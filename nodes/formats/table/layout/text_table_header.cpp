// Reads column names, units and metadata from the lines before a table's data rows.
#include <utility>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/table/layout/text_table.hpp"

namespace avrflow {
namespace {

using CellStrings = std::vector<std::string>;

bool is_in_brackets(std::string_view text) {
  return (text.starts_with('(') || text.starts_with('[')) &&
         (text.ends_with(')') || text.ends_with(']'));
}

bool is_unit(const std::string& text) {
  return is_in_brackets(text) || parse_time_unit(text) ||
         convert_to_lowercase(text).starts_with("hh:mm") ||
         is_one_of(
             convert_to_lowercase(text),
             {"v",     "volt",  "volts", "mv", "uv",  "\u00b5v", "\u03bcv", "a",        "ma",
              "pa",    "kpa",   "mmhg",  "g",  "mg",  "m/s",     "m/s2",    "m/s^2",    "deg",
              "deg/s", "rad/s", "hz",    "%",  "-",   "a.u.",    "counts",  "sequence", "\u00b0c",
              "n",     "m",     "mm",    "kg", "bpm", "db",      "unit",    "units"});
}

bool is_horizontal_rule(std::string_view line) {
  return line.find_first_not_of("-=_:+|,; \t") == std::string_view::npos &&
         (line.find("---") != std::string_view::npos || line.find("===") != std::string_view::npos);
}

bool is_unit_line(const CellStrings& cells) {
  int votes = 0;
  for (const std::string& cell : cells)
    if (classify_cell(cell) == CellType::text) votes += is_unit(cell) ? 1 : -1;
  return votes > 0;
}

/// Whether `cells` is the header that pandas writes for unnamed columns: 0,1,2 or ,0,1.
bool is_numbered_header(const Cells& cells) {
  const std::size_t first = cells[0].empty() ? 1 : 0;
  for (std::size_t c = first; c < cells.size(); ++c)
    if (cells[c] != std::to_string(c - first)) return false;
  return cells.size() > first;
}

/// Whether a numeric first row is a header: pandas' header with an index column, or fully quoted.
bool starts_with_header(TextTable& table) {
  const auto is_quoted = [](std::string_view cell) {
    return cell.size() > 2 && cell.starts_with('"');
  };
  const Cells& first = *table.peek_row(0);
  if (first[0].empty() && is_numbered_header(first))
    return table.peek_row(1) && table.peek_row(1)->front() == "0";
  return std::ranges::all_of(first, is_quoted) && table.peek_row(1) &&
         std::ranges::none_of(*table.peek_row(1), is_quoted);
}

/// Whether `line` is a key-value pair such as "enable: yes", and so not a channel name.
bool is_key_value(std::string_view line) {
  const std::string_view key = consume_word(line);
  return key.ends_with(':') && !line.empty();
}

}  // namespace

CellStrings TextTable::split_header_line(std::string_view line) const {
  const std::string text = convert_to_utf8(line);
  Cells cells;
  split_cells(text, separator_, cells);
  CellStrings texts;
  for (const std::string_view cell : cells)
    if (separator_ == ' ' && !texts.empty() && is_in_brackets(cell) && !is_in_brackets(cells[0]))
      (texts.back() += ' ') += cell;
    else
      texts.emplace_back(
          trim_whitespace(parse_text_cell(cell.starts_with('\'') ? strip_quotes(cell) : cell)));
  return texts;
}

void TextTable::read_metadata() {
  const char decimal = decimal_ ? decimal_ : '.';
  CellStrings keys;
  for (std::size_t line = 0; line < next_line_index_; ++line) {
    metadata_.parse_line(convert_to_utf8(buffered_lines_[line].text), separator_, decimal);
    // A value may also be in the line below its key.
    CellStrings cells = split_header_line(buffered_lines_[line].text);
    for (std::size_t c = 0; c < std::min(keys.size(), cells.size()); ++c)
      if (classify_cell(cells[c]) == CellType::number && classify_cell(keys[c]) == CellType::text)
        metadata_.parse_line(keys[c] + '\t' + cells[c], '\t', decimal);
    keys = std::move(cells);
  }
}

void TextTable::read_header() {
  for (auto line = find_previous_content_line(next_line_index_); line;
       line = find_previous_content_line(*line))
    preamble_keys_.insert(split_header_line(buffered_lines_[*line].text)[0]);
  if (!find_previous_content_line(next_line_index_) && starts_with_header(*this)) {
    const std::string header = buffered_lines_[next_line_index_].text;
    const bool is_indexed = (*peek_row(0))[0].empty();
    drop_first_row();
    if (!is_indexed) names_ = split_header_line(header);
    if (!is_indexed) return;
  }
  const Cells& row = *peek_row(0);
  const std::size_t column_count = count_data_cells(row);
  // A column of row names or of dates may have no name of its own.
  const bool may_omit_first_name =
      row[0].starts_with('"') || classify_cell(row[0]) != CellType::number;

  std::vector<CellStrings> headers;  // The nearest first.
  const auto nearest_line = find_previous_content_line(next_line_index_);
  for (auto line = nearest_line; line && headers.size() < 3;
       line = find_previous_content_line(*line)) {
    const std::string& text = buffered_lines_[*line].text;
    if (is_horizontal_rule(text)) continue;
    CellStrings cells = split_header_line(text);
    if (cells.size() + 1 == column_count && may_omit_first_name) cells.insert(cells.begin(), "");
    if (text.starts_with(' ') && is_key_value(text)) break;
    const bool is_metadata_line =
        separator_ == no_separator
            ? text.find_first_of(",;\t") != std::string::npos && !text.starts_with('"')
            : separator_ != ';' && text.starts_with(';');
    const bool has_values =
        std::ranges::any_of(cells, [](auto& cell) { return is_value(classify_cell(cell)); });
    if (cells.size() < column_count && cells.size() > 1 && separator_ != ' ' && !has_values &&
        line == nearest_line && !find_previous_content_line(*line) && *line + 1 == next_line_index_)
      fail(SourceLocation{get_file_location().file, buffered_lines_[next_line_index_].line_number},
           "the row has {} cells, but the header has {}; if the previous line is a title, specify "
           "{}{}",
           column_count, cells.size(),
           Setting{"skip_lines", std::to_string(buffered_lines_[*line].line_number)},
           separator_ == ',' ? "; for decimal commas, use semicolons as separators" : "");
    if (cells.size() < column_count || (separator_ == ' ' && cells.size() > column_count) ||
        is_metadata_line ||
        (has_values && line == nearest_line && TableMetadata().parse_line(text, separator_, '.')) ||
        (column_count == 1 && TableMetadata().parse_line(text, separator_, '.')))
      break;
    headers.push_back(std::move(cells));
  }

  // Use the nearest line that names a time column, or else the nearest that is not a unit line.
  const auto has_time_name = [](const CellStrings& cells) {
    return !is_unit_line(cells) && std::ranges::any_of(cells, [](auto& cell) {
      return is_time_name(cell) || convert_to_lowercase(cell) == "sample";
    }) && std::ranges::none_of(cells, [](auto& cell) { return is_value(classify_cell(cell)); });
  };
  auto names = std::ranges::find_if(headers, has_time_name);
  if (names == headers.end() && read_keyed_names(column_count)) return;
  if (headers.empty()) {
    if (metadata_.columns.size() == column_count) names_ = metadata_.columns;
    if (metadata_.listed_names.size() == column_count) names_ = metadata_.listed_names;
    if (metadata_.listed_units.size() == column_count) units_ = metadata_.listed_units;
    if (names_.empty() && next_line_index_ > 0 &&
        is_comment(buffered_lines_[next_line_index_ - 1].text)) {
      const std::string_view text = trim_whitespace(buffered_lines_[next_line_index_ - 1].text);
      CellStrings cells =
          split_header_line(text.substr(std::min(text.find_first_not_of("#%/"), text.size())));
      const bool is_sentence = column_count == 1 && split_name_words(text).size() > 3;
      if (cells.size() == column_count && !is_sentence &&
          text.find_first_of(":=`") == std::string_view::npos)
        names_ = std::move(cells);
    }
    return;
  }
  if (column_count == 1 && headers.size() > 1) check_first_row(*nearest_line);
  if (names == headers.end())
    names = headers.begin() + (headers.size() > 1 && is_unit_line(headers[0]));
  names_ = *names;
  for (auto line = nearest_line; line && names_line_.empty();
       line = find_previous_content_line(*line))
    if (split_header_line(buffered_lines_[*line].text) == names_)
      names_line_ = buffered_lines_[*line].text;
  if (names != headers.begin()) units_ = *(names - 1);
  for (std::string& unit : units_)
    if (is_in_brackets(unit)) unit = std::string(get_bracketed_suffix(unit));
}

/// Throws if `header_line` seems to be a corrupt first row: text around a plausible sample value.
void TextTable::check_first_row(std::size_t header_line) {
  const auto has_decimal_mark = [](std::string_view text) {
    return text.find_first_of(".,") != std::string_view::npos;
  };
  std::string_view remaining_text = buffered_lines_[header_line].text;
  for (std::string_view word; !(word = consume_word(remaining_text)).empty();) {
    const auto number = parse_cell_number(word, decimal_ ? decimal_ : '.');
    if (!number || (has_decimal_mark(word) && !decimal_)) continue;
    const auto [low, high] = std::ranges::minmax(peek_times(0, layout_detection_row_count));
    if (!has_decimal_mark(word) && (decimal_ || std::abs(*number) < 10 ||
                                    *number < 2 * low - high || *number > 2 * high - low))
      continue;
    fail(SourceLocation{get_file_location().file, buffered_lines_[header_line].line_number, 1},
         "{} is not a number; if it is a name or a title, specify {}",
         quote_for_message(buffered_lines_[header_line].text),
         Setting{"skip_lines", std::to_string(buffered_lines_[header_line].line_number)});
  }
}

void TextTable::infer_numbered_header() {
  if (!peek_row(0) || find_previous_content_line(row_line_indices_[0]) || !names_.empty() ||
      !is_numbered_header(*peek_row(0)) || !peek_row(2))
    return;
  const std::size_t column_count = peek_row(0)->size();
  if (column_count < 3) {
    // With 1 or 2 columns, the row may be data. It is a header only if unlike the next rows: pandas
    // writes every float with a point, and data would extrapolate back to the first value.
    for (std::size_t r = 1; r < layout_detection_row_count && peek_row(r); ++r)
      if (std::ranges::any_of(*peek_row(r),
                              [](auto cell) { return parse_integer(cell).has_value(); }))
        return;
    if (std::abs(2 * peek_number(1, 0) - peek_number(2, 0)) <= std::abs(peek_number(1, 0)) / 4)
      return;
  }
  if (buffered_lines_[row_line_indices_[1]].text.find('.') == std::string::npos) return;
  emit_warning(
      fmt::format("{}this line contains column indices, and is read as the header; if it is a data "
                  "row, specify {}",
                  drop_first_row().format_prefix(), Setting{"skip_lines", "0"}));
}

bool TextTable::has_preamble_key(std::string_view line) const {
  return preamble_keys_.contains(split_header_line(line)[0]);
}

void TextTable::check_names(std::string_view line) const {
  if (split_header_line(line)[0] == split_header_line(names_line_)[0] && line != names_line_)
    fail(get_cell_location(0),
         "this block has different channels from the first block; save each block as a separate "
         "file");
}

/// Reads column names from a per-column metadata line with a key such as "Channel names".
bool TextTable::read_keyed_names(std::size_t column_count) {
  for (auto line = find_previous_content_line(next_line_index_); line && has_preamble();
       line = find_previous_content_line(*line)) {
    CellStrings cells = split_header_line(buffered_lines_[*line].text);
    const auto key = split_name_words(cells[0]);
    if (cells.size() < column_count || !has_word(key, {"channel", "trace", "signal"}) ||
        !has_word(key, {"name", "names", "title", "titles", "label", "labels"}))
      continue;
    names_line_ = buffered_lines_[*line].text;
    cells[0].clear();
    names_ = std::move(cells);
    return true;
  }
  return false;
}

void TextTable::read_header_without_rows() {
  next_line_index_ = buffered_lines_.size();
  const auto last = find_previous_content_line(next_line_index_);
  for (const char separator : {'\t', ';', ',', no_separator})
    if (!separator_ && (separator == no_separator ||
                        (last && buffered_lines_[*last].text.find(separator) != std::string::npos)))
      separator_ = separator;
  read_metadata();
  if (!last) return;
  names_ = split_header_line(buffered_lines_[*last].text);
  const auto before = find_previous_content_line(*last);
  if (before && is_unit_line(names_)) {
    units_ = std::exchange(names_, split_header_line(buffered_lines_[*before].text));
  } else if (std::ranges::any_of(names_, is_number_like) ||
             (before && !metadata_.rate && std::ranges::none_of(names_, is_time_name))) {
    fail(SourceLocation{get_file_location().file, buffered_lines_[*last].line_number},
         "{} is not numeric, and no numeric row precedes it",
         quote_for_message(buffered_lines_[*last].text));
  }
}

}  // namespace avrflow
