#include "nodes/formats/table/plain_rows.hpp"

#include "nodes/formats/binary/samples.hpp"
#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {
namespace {

bool starts_like_number(char first) { return is_digit(first) || first == '-'; }

}  // namespace

RowLayout::RowLayout(const TableColumns& columns, std::span<const int> channel_indices,
                     std::span<const Channel> channels)
    : column_usages(columns.column_count, ColumnUsage::none),
      min_cell_count(columns.channel_columns.back() + 1),
      clock(columns.clock) {
  for (const std::size_t column : columns.empty_columns)
    column_usages[column] = ColumnUsage::unexpected;
  for (const int channel : channel_indices) {
    source_columns.push_back(columns.channel_columns[channel]);
    offsets.push_back(channels[channel].offset);
    column_usages[source_columns.back()] = ColumnUsage::sample;
  }
  for (const auto& axis : {clock.gap_axis, clock.time_axis}) {
    if (!axis) continue;
    column_usages[axis->column] = ColumnUsage::time;
    if (axis->date_column) column_usages[*axis->date_column] = ColumnUsage::time;
    min_cell_count = std::max(min_cell_count, axis->column + 1);
  }
}

PlainRowReader::PlainRowReader(TextTable& table, const RowLayout& layout, RowTimer* timer)
    : table_(table), layout_(layout), timer_(timer) {
  for (const ColumnUsage usage : layout.column_usages) {
    batch_columns_.push_back(used_column_count_);
    used_column_count_ += usage < ColumnUsage::none;
  }
  max_row_count_ = 1 + 256 / std::max<Index>(used_column_count_, 1);
  row_ends_.resize(max_row_count_);
  cells_.resize(max_row_count_ * used_column_count_);
  doubles_.resize(cells_.size() + plain::output_padding_count);
  floats_.resize(doubles_.size());
}

Index PlainRowReader::read_rows(SignalSpan out) {
  out = out.renumber_frames(0);
  backoff_line_count_ = std::max(backoff_line_count_ - 1, 0);
  if (backoff_line_count_ > 0 || table_.has_buffered_lines() || table_.has_missing_marks())
    return 0;
  const std::string_view bytes = table_.get_line_reader().get_unread_bytes();
  plain::CellEndScanner scanner(bytes, table_.get_separator(), cell_end_buffer_);
  std::string_view remaining_text = bytes;
  Index frame_count = 0;
  // Batches start small, since work on the rows after an irregular row is discarded.
  for (Index batch_size = 1; frame_count < out.range.end;
       batch_size = std::min(2 * batch_size, max_row_count_)) {
    const Index row_count = convert_rows(
        collect_rows(scanner, remaining_text, std::min(batch_size, out.range.end - frame_count)));
    for (int c = 0; c < out.channels; ++c) {
      const Index batch_column = batch_columns_[layout_.source_columns[c]];
      const float* const source = &floats_[batch_column];
      float* const destination = out.at(c, frame_count);
      if (used_column_count_ == 1)
        std::copy_n(source, row_count, destination);
      else
        for (Index row = 0, row_stride = used_column_count_; row < row_count; ++row)
          destination[row] = source[row * row_stride];
      for (Index row = 0; layout_.offsets[c] != 0 && row < row_count; ++row)
        destination[row] = convert_non_finite_to_missing(static_cast<float>(
            get_number(row * used_column_count_ + batch_column).value_or(missing) -
            layout_.offsets[c]));
    }
    frame_count += row_count;
    if (row_count > 0)
      remaining_text.remove_prefix(row_ends_[row_count - 1] - remaining_text.data());
    if (row_count < batch_size) break;
  }
  table_.get_line_reader().consume_lines(remaining_text.data() - bytes.data(), frame_count);
  if (frame_count == 0) backoff_line_count_ = 8;
  return frame_count;
}

/// Stores the used cells of up to `max_row_count` rows in the batch, and returns the row count.
[[gnu::noinline]] Index PlainRowReader::collect_rows(plain::CellEndScanner& caller_scanner,
                                                     std::string_view text, Index max_row_count) {
  plain::CellEndScanner scanner = caller_scanner;  // A copy stays in registers.
  const bool is_space_separated = table_.get_separator() == ' ';
  const std::span<const ColumnUsage> column_usages = layout_.column_usages;
  std::string_view* output_cell = cells_.data();
  Index row_count = 0;
  std::size_t column = 0;
  for (const char* cell = text.data(); const char* end = scanner.find_next_end(); cell = end + 1) {
    if (cell < end || !is_space_separated) [[likely]] {
      const ColumnUsage usage =
          column < column_usages.size() ? column_usages[column] : ColumnUsage::empty;
      if (usage < ColumnUsage::none) [[likely]]
        *output_cell++ = {cell, end};
      else if (!(usage == ColumnUsage::none && starts_like_number(*cell)) &&
               !can_skip_cell({cell, end}, column, usage))
        break;
      ++column;
    }
    if (*end != '\n') {
      if (*end != '\r') continue;
      // A CR at the end of the buffer may be the first byte of a CRLF.
      if (end == &text.back()) break;
      if (end[1] == '\n') end = scanner.find_next_end();
    }
    if (column < layout_.min_cell_count) break;
    row_ends_[row_count++] = end + 1;
    column = 0;
    if (row_count == max_row_count) break;
  }
  caller_scanner = scanner;
  return row_count;
}

/// Returns false if the unused `cell` requires the general path to parse its line.
[[gnu::noinline]] bool PlainRowReader::can_skip_cell(std::string_view cell, std::size_t column,
                                                     ColumnUsage usage) {
  cell = trim_whitespace(cell);
  if (usage > ColumnUsage::none) return cell.empty();
  return cell.empty() || starts_like_number(cell[0]) ||
         (std::ranges::count(cell, '"') % 2 == 0 &&
          (column > 0 || (!is_comment(cell) && cell != "\\")));
}

std::optional<double> PlainRowReader::get_number(Index cell_index) const {
  if (!std::isnan(doubles_[cell_index])) return doubles_[cell_index];
  // While the decimal mark is unknown, '0' is a placeholder that leaves fractions to the caller.
  return parse_cell_number(trim_whitespace(cells_[cell_index]),
                           table_.get_decimal_mark() ? table_.get_decimal_mark() : '0');
}

std::optional<double> PlainRowReader::get_time(const TimeAxis& axis, Index row) {
  const Index first_cell_index = row * used_column_count_;
  if (!axis.has_timestamps) return get_number(first_cell_index + batch_columns_[axis.column]);
  return table_.get_timestamp_parser().parse_seconds(
      trim_whitespace(cells_[first_cell_index + batch_columns_[axis.column]]),
      axis.date_column
          ? trim_whitespace(cells_[first_cell_index + batch_columns_[*axis.date_column]])
          : "");
}

/// Fills `floats_`, and returns the number of rows before the first irregular row.
Index PlainRowReader::convert_rows(Index row_count) {
  const Index row_stride = used_column_count_;
  const std::span floats(floats_.data(), row_count * row_stride);
  plain::parse_numbers({cells_.data(), floats.size()}, table_.get_decimal_mark(), doubles_.data(),
                       floats.data());
  for (std::size_t c = 0; timer_ && c < batch_columns_.size(); ++c)
    for (Index i = batch_columns_[c];
         layout_.column_usages[c] == ColumnUsage::time && i < row_count * row_stride;
         i += row_stride)
      floats[i] = 0;
  for (Range gap = find_next_gap(floats); !gap.empty(); gap = find_next_gap(floats, gap.end))
    for (Index i = gap.begin; i < std::min(gap.end, row_count * row_stride); ++i) {
      if (const auto value = get_number(i))
        floats[i] = convert_non_finite_to_missing(static_cast<float>(*value));
      else
        row_count = i / row_stride;
    }
  if (!timer_) return row_count;
  const TimeAxis& gap_axis = *layout_.clock.gap_axis;
  const auto& time_axis = layout_.clock.time_axis;
  const bool has_second_axis = time_axis && gap_axis.is_counter;
  const double* const numbers =
      gap_axis.has_timestamps ? nullptr : &doubles_[batch_columns_[gap_axis.column]];
  for (Index row = 0; row < row_count; ++row) {
    double time = numbers ? numbers[row * row_stride] : missing;
    if (std::isnan(time)) time = get_time(gap_axis, row).value_or(missing);
    const double second_time = has_second_axis ? get_time(*time_axis, row).value_or(missing) : time;
    if (std::isnan(second_time) || !timer_->advance_if_regular({time, second_time})) return row;
  }
  return row_count;
}

}  // namespace avrflow
