// Detects a table's first data row and separator.
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/table/layout/text_table.hpp"

namespace avrflow {
namespace {

constexpr std::chrono::milliseconds second_line_timeout{100};

}  // namespace

/// Uses the first separator that yields only values, else a leading value, else any value.
LineProfile TextTable::profile_line(std::size_t line) const {
  const std::string& text = buffered_lines_[line].text;
  if (separator_) return {text, separator_};
  const auto compute_rank = [](const LineProfile& profile) {
    return (profile.value_count > 0) + profile.starts_with_value() +
           (profile.value_count > 0 && profile.text_count == 0);
  };
  std::optional<LineProfile> best;
  for (const char separator : {'\t', ';', '|', ',', no_separator, ' '}) {
    if (separator != no_separator && text.find(separator) == npos) continue;
    LineProfile profile(text, separator);
    if (separator != no_separator && profile.cells.size() < 2) continue;
    // In "1.5 s,N" the space is part of a cell, not a separator.
    if (separator == ' ' && profile.text_count > 0 && text.find_first_of("\t;|,") != npos) continue;
    if (!best || compute_rank(profile) > compute_rank(*best)) best = std::move(profile);
  }
  return *best;
}

/// Whether most of the next 8 lines match `profile`. A live stream does not wait for them if at
/// most a header precedes a numeric row.
bool TextTable::starts_data_rows(std::size_t line, const LineProfile& profile) {
  if (const auto header = find_previous_content_line(line);
      lines_.get_input().is_live() && profile.text_count == 0 &&
      (profile.value_count > 1 || profile.leading_type != CellType::timestamp) &&
      !(header && find_previous_content_line(*header))) {
    // The first line may be truncated. Compare it with the second, if that arrives in time.
    const bool has_second = !header &&
                            (line + 1 < buffered_lines_.size() || lines_.is_line_ready() ||
                             lines_.get_input().wait_for_data(second_line_timeout)) &&
                            buffer_line(line + 1);
    if (!has_second || profile_line(line + 1).value_count <= profile.value_count) return true;
  }
  const bool is_single_number = classify_cell(buffered_lines_[line].text) == CellType::number;
  int votes = 0;
  auto other = find_next_content_line(line + 1);
  for (int i = 0; other && i < 8; ++i, other = find_next_content_line(*other + 1)) {
    const LineProfile next(buffered_lines_[*other].text, profile.separator);
    const bool is_similar =
        next.starts_with_value() && next.count_shared_values(profile) > 0 &&
        (next.cells.size() == profile.cells.size() || next.value_count == profile.value_count);
    votes += is_similar || (is_single_number &&
                            classify_cell(buffered_lines_[*other].text) == CellType::number)
                 ? 1
                 : -1;
  }
  return votes >= 0;
}

/// In a single column, "" is an empty row (spreadsheets) or a missing sample (pandas). If it
/// precedes the header it is an empty row: clears the line and returns true.
bool TextTable::is_above_header(std::size_t line) {
  if (buffered_lines_[line].text != "\"\"") return false;
  auto next = find_next_content_line(line + 1);
  for (int i = 0; i < 8 && next && buffered_lines_[*next].text == "\"\""; ++i)
    next = find_next_content_line(*next + 1);
  if (!next || profile_line(*next).value_count > 0 || is_number_like(buffered_lines_[*next].text))
    return false;
  buffered_lines_[line].text.clear();
  return true;
}

/// Finds the first data row: a line that starts with a value. Otherwise, the start of a run of
/// similar lines that contain a value, if the run has 256 lines or ends the input.
std::optional<std::size_t> TextTable::find_first_row() {
  constexpr int sufficient_run_length = 256;
  std::optional<std::size_t> isolated_line;
  std::size_t run_start = 0;
  int run_length = 0;
  std::optional<LineProfile> last_row;  // The last row of the current or previous run.
  std::optional<std::size_t> interrupted_run_start;
  for (auto line = find_next_content_line(0); line && run_length < sufficient_run_length;
       line = find_next_content_line(*line + 1)) {
    if (is_above_header(*line)) continue;
    const LineProfile profile = profile_line(*line);
    if (profile.starts_with_value() && starts_data_rows(*line, profile)) {
      // Numeric lines with no text between them and the data are rows, even if widths differ.
      const auto before = find_previous_content_line(*line);
      const bool is_ragged = isolated_line && find_previous_content_line(*isolated_line) &&
                             before && profile_line(*before).text_count == 0;
      if (isolated_line && !is_ragged) skipped_line_index_ = isolated_line;
      return is_ragged ? isolated_line : line;
    }
    if (profile.starts_with_value() && (profile.text_count == 0 || profile.separator != ' ') &&
        !isolated_line)
      isolated_line = line;
    if (run_length > 0 &&
        LineProfile(buffered_lines_[*line].text, last_row->separator).is_malformed_row(*last_row)) {
      ++run_length;
    } else if (profile.value_count == 0) {
      run_length = 0;
    } else {
      const bool has_same_width = last_row && last_row->separator == profile.separator &&
                                  last_row->cells.size() == profile.cells.size();
      if (run_length == 0 || !has_same_width) {
        // A row with text instead of a number resembles a header, and may have interrupted a run.
        interrupted_run_start = has_same_width && last_row->cell_types == profile.cell_types
                                    ? std::optional(run_start)
                                    : std::nullopt;
        run_start = *line;
        run_length = 0;
      }
      ++run_length;
      last_row = profile;
    }
  }
  if (run_length < sufficient_run_length && !has_reached_end_)
    fail(get_file_location(), "no numeric row was found within the limit of {} bytes",
         limits::max_header_bytes);
  if (run_length == 0 || (run_length == 1 && (last_row->separator == ' ' || isolated_line)))
    return isolated_line;
  skipped_line_index_ = interrupted_run_start;
  return run_start;
}

/// Decides whether "12,5" is two integers, or one number with a decimal comma.
void TextTable::resolve_single_comma() {
  const auto header = find_previous_content_line(next_line_index_);
  const std::size_t header_cell_count =
      header ? LineProfile(buffered_lines_[*header].text, ',').cells.size() : 0;
  if (separator_ != ',' || decimal_ == '.' ||
      (header_cell_count == 2 && !decimal_ && !find_previous_content_line(*header)))
    return;
  bool has_fraction = decimal_ == ',';
  bool has_only_binary_suffixes = true;
  auto line = find_next_content_line(next_line_index_);
  for (std::size_t i = 0; line && i < layout_detection_row_count;
       ++i, line = find_next_content_line(*line + 1)) {
    const std::string_view text = trim_whitespace(buffered_lines_[*line].text);
    if (text.find('"') != npos || !parse_cell_number(text, ',')) {
      if (i == 0 || text.find(',') != npos) return;
      continue;
    }
    const std::string_view tail = text.substr(text.find(',') + 1);
    has_fraction |= text.starts_with("-0,") || (tail.size() > 1 && tail[0] == '0') ||
                    text.find_first_of("eE") != npos || (header_cell_count == 1 && tail == text);
    has_only_binary_suffixes &= tail == "0" || tail == "1";
    if (has_fraction) break;
  }
  if (has_fraction || header_cell_count == 1) separator_ = no_separator;
  if (!has_fraction && header_cell_count != 2 &&
      (header_cell_count == 1 || !has_only_binary_suffixes))
    emit_warning(fmt::format(
        "{}{} is read as {}; if that is incorrect, specify {}",
        SourceLocation{get_file_location().file, buffered_lines_[next_line_index_].line_number}
            .format_prefix(),
        quote_for_message(buffered_lines_[next_line_index_].text),
        header_cell_count == 1 ? "one number" : "two columns",
        Setting{header_cell_count == 1 ? "separator" : "decimal", "comma"}));
}

/// Includes preceding rows that resemble titles because of adjacent metadata or an invalid cell.
void TextTable::include_rows_above() {
  const LineProfile row(buffered_lines_[next_line_index_].text, separator_);
  const auto create_profile = [&](std::size_t line) {
    return LineProfile(buffered_lines_[line].text, separator_);
  };
  for (auto line = find_previous_content_line(next_line_index_);
       line && create_profile(*line).count_shared_values(row) == row.value_count;
       line = find_previous_content_line(next_line_index_))
    if (create_profile(*line).starts_with_value() &&
        create_profile(*line).cells.size() != row.cells.size() &&
        !create_profile(*line).is_annotated_row(row))
      break;
    else
      next_line_index_ = *line;

  std::size_t first = next_line_index_;
  auto line = find_previous_content_line(first);
  for (; line; line = find_previous_content_line(first = *line)) {
    const LineProfile other = create_profile(*line);
    if (other.cells.size() != row.cells.size()) break;
    bool is_malformed = other.leading_type != CellType::timestamp;
    for (std::size_t c = 0; c < row.cells.size(); ++c)
      is_malformed &= !is_value(row.cell_types[c]) || is_number_like(other.cells[c]);
    if (other.count_shared_values(row) == 0 && !is_malformed) break;
    if (is_time_name(other.cells[0]) || other.cells[0].ends_with('=') ||
        TableMetadata().parse_line(buffered_lines_[*line].text, separator_, '.'))
      return;
  }
  if (first == next_line_index_) return;
  if (line && create_profile(*line).value_count == 0 &&
      create_profile(*line).cells.size() >= row.cells.size())
    next_line_index_ = first;
  else
    skipped_line_index_ = find_previous_content_line(next_line_index_);
}

/// Includes leading empty rows as possible missing samples, if at most a header precedes them.
void TextTable::include_empty_rows() {
  const auto header = find_previous_content_line(next_line_index_);
  if (header && (find_previous_content_line(*header) || names_.empty())) return;
  // Without a header, leading blank lines are only padding.
  while (next_line_index_ > 0 && is_empty_row(buffered_lines_[next_line_index_ - 1].text) &&
         (header || !trim_whitespace(buffered_lines_[next_line_index_ - 1].text).empty()))
    --next_line_index_;
}

}  // namespace avrflow
