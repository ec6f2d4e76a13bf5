// The cell types of a line split at a given separator, and comparisons with a data row.
#pragma once

#include "nodes/formats/table/layout/cells.hpp"

namespace avrflow {

using Cells = std::vector<std::string_view>;

struct LineProfile {
  LineProfile(std::string_view line, char cell_separator) : separator(cell_separator) {
    split_cells(line, separator, cells);
    for (const std::string_view cell : cells) cell_types.push_back(classify_cell(cell));
    // In a line with text cells, "" is an unnamed column, not a missing sample.
    if (std::ranges::count(cell_types, CellType::text) > 0)
      for (std::size_t c = 0; c < cells.size(); ++c)
        if (strip_quotes(cells[c]).empty()) cell_types[c] = CellType::empty;
    for (const CellType cell_type : cell_types) {
      if (value_count + text_count == 0 && is_value(cell_type)) leading_type = cell_type;
      value_count += is_value(cell_type);
      text_count += cell_type == CellType::text;
    }
  }

  bool starts_with_value() const { return leading_type != CellType::empty; }
  /// The number of columns in which both this line and `row` have a value of a compatible type.
  int count_shared_values(const LineProfile& row) const {
    int count = 0;
    for (std::size_t c = 0; c < std::min(cells.size(), row.cells.size()); ++c)
      count += is_value(cell_types[c]) && is_value(row.cell_types[c]) &&
               (cell_types[c] == CellType::timestamp) == (row.cell_types[c] == CellType::timestamp);
    return count;
  }

  /// Whether this line has `row`'s width, and an empty or invalid number in each value column.
  bool is_malformed_row(const LineProfile& row) const {
    if (cells.size() != row.cells.size() || value_count > 0) return false;
    for (std::size_t c = 0; c < cells.size(); ++c)
      if (is_value(row.cell_types[c]) && !cells[c].empty() && !is_number_like(cells[c]))
        return false;
    return true;
  }
  /// Whether this line matches `row` plus trailing text. Up to 3 columns, that must be a comment.
  bool is_annotated_row(const LineProfile& row) const {
    const std::size_t column_count = row.cells.size();
    return cells.size() > column_count && value_count == row.value_count &&
           std::equal(row.cell_types.begin(), row.cell_types.end(), cell_types.begin()) &&
           (column_count > 3 || (!cells[column_count].empty() &&
                                 count_data_cells(cells, column_count) == column_count));
  }

  char separator;
  Cells cells;
  std::vector<CellType> cell_types;
  int value_count = 0;
  int text_count = 0;
  CellType leading_type = CellType::empty;  ///< The first non-empty cell's type, if a value.
};

}  // namespace avrflow
