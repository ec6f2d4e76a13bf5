// Detects the role of each column of a label table.
#pragma once

#include "nodes/formats/labels/label_table.hpp"
#include "nodes/formats/table/layout/text_table.hpp"

namespace avrflow {

struct LabelColumns {
  using Column = std::optional<std::size_t>;

  std::size_t position = 0;
  Column time;  ///< A time column in addition to sample indices.
  double time_unit = 1;
  Column date;  ///< Set if dates have a separate column.
  /// A position that accumulates across files, on the same axis as `end`. `position` is relative to
  /// the row's own file.
  Column cumulative_position;
  Column end;
  Column label;
  Column score;
};

/// Also sets the units and key columns of `result`. `table` must have at least one row.
LabelColumns find_label_columns(TextTable& table, const LabelOptions& options, LabelTable& result);

}  // namespace avrflow
