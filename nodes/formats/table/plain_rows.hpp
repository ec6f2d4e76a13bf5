// The table reader's fast path: parses complete numeric rows directly from the input buffer. It
// stops before any other line and leaves that to the general path, so both give the same samples.
#pragma once

#include "nodes/formats/table/layout/table_columns.hpp"
#include "nodes/formats/table/plain_text.hpp"
#include "nodes/formats/table/time/row_timer.hpp"

namespace avrflow {

/// The columns to read from each row.
struct RowLayout {
  /// `none` is skipped. `unexpected` has been empty so far. `empty` is required to be empty.
  enum class ColumnUsage { sample, time, none, unexpected, empty };

  RowLayout(const TableColumns& columns, std::span<const int> channel_indices,
            std::span<const Channel> channels);

  std::vector<ColumnUsage> column_usages;   ///< Indexed by column.
  std::vector<std::size_t> source_columns;  ///< The column of each selected channel.
  std::vector<double> offsets;              ///< Subtracted from each channel.
  std::size_t min_cell_count;
  TableClock clock;
};

class PlainRowReader {
 public:
  /// All arguments must outlive this object. `timer` is null for a table without a time column.
  PlainRowReader(TextTable& table, const RowLayout& layout, RowTimer* timer);

  /// Fills `out` from its first frame, and returns the frame count.
  Index read_rows(SignalSpan out);

 private:
  using ColumnUsage = RowLayout::ColumnUsage;

  Index collect_rows(plain::CellEndScanner& caller_scanner, std::string_view text,
                     Index max_row_count);
  static bool can_skip_cell(std::string_view cell, std::size_t column, ColumnUsage usage);
  Index convert_rows(Index row_count);
  std::optional<double> get_number(Index cell_index) const;
  std::optional<double> get_time(const TimeAxis& axis, Index row);

  TextTable& table_;
  const RowLayout& layout_;
  RowTimer* timer_;
  int backoff_line_count_ = 0;  ///< Lines until the next attempt: irregular lines cluster.

  // A batch of rows, which stores only the used cells.
  Index used_column_count_ = 0;
  Index max_row_count_ = 0;
  std::vector<Index> batch_columns_;  ///< Each column's index within a batch row.
  std::vector<const char*> row_ends_;
  std::vector<std::string_view> cells_;
  std::vector<double> doubles_;
  std::vector<float> floats_;
  plain::CellEndScanner::CellEndBuffer cell_end_buffer_{};
};

}  // namespace avrflow
