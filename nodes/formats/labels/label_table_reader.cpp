// Reads the rows of a table of labels.
#include <cmath>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/labels/label_columns.hpp"

namespace avrflow {
namespace {

/// Whether `start` begins a list. "[" alone may also begin a title or an ignored range.
bool is_list_literal(std::string_view start) {
  const std::size_t first = start.find_first_not_of("[ \r\n");
  return first != std::string_view::npos && (start[first] == '{' || is_digit(start[first]));
}

class LabelTableReader {
 public:
  LabelTableReader(InputPtr input, const LabelOptions& options)
      : table_(std::move(input), {.decimal = options.decimal,
                                  .encoding = options.encoding,
                                  .date_order = options.date_order}),
        options_(options),
        result_{table_.get_file_location()} {}

  LabelTable read_table() && {
    if (!table_.peek_row(0)) return result_;
    columns_ = find_label_columns(table_, options_, result_);
    result_.has_times = columns_.time.has_value();
    while (const auto line = table_.read_line()) {
      if (is_empty_row(*line) || is_comment(*line)) continue;
      split_cells(*line, table_.get_separator(), cells_);
      add_row();
    }
    std::erase_if(result_.key_columns, [](const KeyColumn& column) { return column.rows.empty(); });
    return std::move(result_);
  }

 private:
  double parse_position(std::size_t column) {
    const std::string_view cell = get_cell_or_empty(cells_, column);
    if (cell.find(':') == std::string_view::npos) return table_.parse_cell(cell, column);
    if (column == columns_.position && result_.unit != 1)
      fail(table_.get_cell_location(column),
           "{} is a timestamp, but the preceding rows contain numbers", quote_for_message(cell));
    return table_.parse_time(cell, column,
                             columns_.date ? get_cell_or_empty(cells_, *columns_.date) : "");
  }

  std::string get_text(std::size_t column) const {
    return std::string(trim_whitespace(parse_text_cell(get_cell_or_empty(cells_, column))));
  }

  bool has_value(LabelColumns::Column column) const {
    if (!column) return false;
    const CellType cell_type = classify_cell(get_cell_or_empty(cells_, *column));
    return cell_type == CellType::number || cell_type == CellType::timestamp;
  }

  /// A row with a class and an end, and no position, only declares that class.
  bool declares_class() const {
    return columns_.label && columns_.end && !get_text(*columns_.label).empty() &&
           classify_cell(get_cell_or_empty(cells_, columns_.position)) <= CellType::missing_value &&
           parse_cell_number(get_cell_or_empty(cells_, *columns_.end), '.').value_or(0) == 0;
  }

  void add_row() {
    for (std::size_t c = table_.get_column_names().size(); c > 0 && c < cells_.size(); ++c)
      if (!cells_[c].empty() && table_.get_separator() != ' ')
        fail(table_.get_cell_location(c), "the row has {} cells, but the header has {}",
             cells_.size(), table_.get_column_names().size());
    if (declares_class())
      return emit_warning(fmt::format("{}the class {} has no position, so this row is skipped",
                                      table_.get_cell_location(columns_.position).format_prefix(),
                                      quote_for_message(get_text(*columns_.label))));
    const std::size_t index = result_.rows.size();
    LabelTable::Row& row = result_.rows.emplace_back(
        LabelTable::Row{table_.get_line_number(), missing, missing, missing, 1});
    try {
      parse_row(row);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      if (result_.key_columns.empty()) throw;
      result_.row_errors.emplace(index, error);
    }
    for (KeyColumn& column : result_.key_columns)
      column.add_value(get_text(column.index), index, row.position);
    std::erase_if(result_.key_columns,
                  [](const KeyColumn& column) { return column.is_measurement(); });
  }

  void parse_row(LabelTable::Row& row) {
    row.position = parse_position(columns_.position);
    if (std::isnan(row.position))
      fail(table_.get_cell_location(columns_.position),
           "the label has no position: its cell is {}, expected a number or a timestamp",
           quote_for_message(get_cell_or_empty(cells_, columns_.position)));
    if (columns_.label) row.name = get_text(*columns_.label);
    if (has_value(columns_.end) || (columns_.end && is_ignored_class(row.name)))
      row.end = parse_position(*columns_.end);
    if (columns_.cumulative_position && !result_.end_is_duration)
      row.end += row.position - parse_position(*columns_.cumulative_position);
    if (columns_.time) row.time = parse_position(*columns_.time) * columns_.time_unit;
    if (columns_.score &&
        classify_cell(get_cell_or_empty(cells_, *columns_.score)) == CellType::number)
      row.score = static_cast<float>(
          std::clamp(table_.parse_cell(cells_[*columns_.score], *columns_.score), -1e38, 1e38));
  }

  TextTable table_;
  const LabelOptions& options_;
  LabelTable result_;
  LabelColumns columns_;
  Cells cells_;
};

}  // namespace

LabelTable read_label_table(InputPtr input, const LabelOptions& options) {
  if (input->starts_with("{") || (input->starts_with("[") && is_list_literal(input->peek_bytes(8))))
    fail(input->get_location(),
         "JSON and list syntax are not supported for labels; expected CSV with one label per line");
  return LabelTableReader(std::move(input), options).read_table();
}

}  // namespace avrflow
