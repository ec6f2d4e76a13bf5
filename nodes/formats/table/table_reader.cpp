// Reads signals from a text table with one sample per line.
#include <cmath>
#include <utility>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/malformed_lines.hpp"
#include "nodes/formats/table/plain_rows.hpp"

namespace avrflow {
namespace {

class TableReader : public SignalReader {
 public:
  TableReader(InputPtr input, const ReadOptions& options)
      : table_(std::move(input), options), columns_(find_columns(table_, options)) {
    channels_ = columns_.channels;
    start_time_ = columns_.clock.start_time;
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    if (deferred_error_) std::rethrow_exception(deferred_error_);
    if (!layout_) select_channels(channel_indices);
    out = out.renumber_frames(0);
    Index frame_count = 0;
    try {
      while (frame_count < out.range.end) {
        if (is_in_gap()) {
          frame_count += fill_gap(out.slice_frames({frame_count, out.range.end}));
        } else if (has_pending_row_) {
          write_pending_row(out, frame_count++);
        } else if (std::exchange(has_parsed_row_, false)) {
          process_parsed_row();
        } else {
          if (can_use_fast_path())
            frame_count +=
                plain_row_reader_->read_rows(out.slice_frames({frame_count, out.range.end}));
          if (frame_count == out.range.end || (frame_count > 0 && !table_.is_ready()) ||
              !read_line())
            break;
        }
      }
    } catch (const Error&) {
      // Return the valid rows first, and rethrow on the next call.
      if (frame_count == 0) throw;
      deferred_error_ = std::current_exception();
    }
    return frame_count;
  }

  bool is_live() const override { return table_.is_live(); }
  bool has_timestamps() const override { return columns_.clock.time_axis.has_value(); }

  bool wait_for_data(std::chrono::milliseconds timeout) override {
    return is_in_gap() || has_pending_row_ || has_parsed_row_ || deferred_error_ ||
           table_.is_ready() || table_.get_line_reader().get_input().wait_for_data(timeout);
  }

  std::optional<double> peek_sample(int channel, Index sample) override {
    if (!table_.peek_row(sample)) return std::nullopt;
    return table_.peek_number(sample, columns_.channel_columns[channel]);
  }

 private:
  struct Row {
    std::vector<double> samples;  ///< One per selected channel.
    RowTimes times;
    SourceLocation location;  ///< The location of the time cell.
  };

  void select_channels(std::span<const int> channel_indices) {
    layout_.emplace(columns_, channel_indices, channels_);
    if (columns_.clock.gap_axis) timer_.emplace(columns_.clock, timeline_.get());
    plain_row_reader_.emplace(table_, *layout_, timer_ ? &*timer_ : nullptr);
    parsed_row_.samples.resize(channel_indices.size());
    parsed_row_.location = table_.get_file_location();
  }

  /// Whether no pending state requires the general path for the next row.
  bool can_use_fast_path() const {
    return empty_row_count_ + blank_line_count_ + masked_row_count_ == 0 && !footer_location_ &&
           !unconfirmed_row_ && !starts_block_;
  }

  void write_pending_row(SignalSpan out, Index frame) {
    for (int c = 0; c < out.channels; ++c)
      *out.at(c, frame) = masked_row_count_ > 0 ? missing
                                                : convert_non_finite_to_missing(static_cast<float>(
                                                      pending_samples_[c] - layout_->offsets[c]));
    masked_row_count_ = std::max<Index>(masked_row_count_ - 1, 0);
    has_pending_row_ = false;
  }

  /// Reads one line of any kind, and may parse a row or start a gap. Returns false at end of input.
  bool read_line() {
    const auto line = table_.read_line();
    if (!line) return finish_input();
    if (is_comment(*line)) return true;
    split_cells(*line, table_.get_separator(), cells_);
    if (is_empty_row(*line)) {
      if (empty_row_count_ + blank_line_count_ == 0)
        first_empty_line_number_ = table_.get_cell_location(0).line;
      ++(cells_.size() >= layout_->min_cell_count && cells_.size() > 1 ? empty_row_count_
                                                                       : blank_line_count_);
      return true;
    }
    try {
      if (!handle_non_data_line(*line)) parse_row();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      if (!is_live()) throw;
      malformed_lines_.add_line(error);
      if (!timer_) start_gap(malformed_lines_.count_samples(table_, *line));
    }
    return true;
  }

  /// Returns true if `line` is a footer, or part of the header of another data block.
  bool handle_non_data_line(std::string_view line) {
    if (classify_cell(cells_[0]) != CellType::text || is_number_like(cells_[0])) return false;
    if (TableMetadata metadata;
        table_.has_preamble_key(line) &&
        (starts_block_ || metadata.parse_line(line, table_.get_separator(),
                                              table_.get_decimal_mark() == ',' ? ',' : '.'))) {
      if (metadata.rate && metadata.rate != table_.get_metadata().rate)
        fail(table_.get_cell_location(0),
             "this block has a sample rate of {} Hz, which differs from the first block's; save "
             "each block as a separate file",
             *metadata.rate);
      table_.check_names(line);
      if (!std::exchange(starts_block_, true))
        emit_warning(
            table_.get_cell_location(0).format_prefix() +
            "a new data block starts here, and is concatenated to the previous block without a "
            "gap");
      return true;
    }
    if (is_live() || cells_.size() >= layout_->min_cell_count) return false;
    if (!footer_location_)
      footer_location_ = {table_.get_file_location().file, table_.get_cell_location(0).line};
    return true;
  }

  void parse_row() {
    if (footer_location_)
      fail(*footer_location_,
           "this line is not a numeric row, but more rows follow; if the table starts below it, "
           "specify {}",
           Setting{"skip_lines"});
    // A single lead-off marker may replace an entire row.
    if (cells_.size() == 1 && classify_cell(cells_[0]) == CellType::missing_value)
      cells_.resize(layout_->min_cell_count);
    check_cell_count();
    const auto& [rate, gap_axis, time_axis, start_time] = columns_.clock;
    if (gap_axis) {
      parsed_row_.times.gap_axis = parsed_row_.times.time_axis = parse_time(*gap_axis);
      if (time_axis && gap_axis->is_counter) parsed_row_.times.time_axis = parse_time(*time_axis);
      parsed_row_.location.line = table_.get_line_number();
      parsed_row_.location.column = static_cast<Index>(gap_axis->column + 1);
    }
    for (std::size_t c = 0; c < layout_->source_columns.size(); ++c)
      parsed_row_.samples[c] =
          table_.parse_cell(cells_[layout_->source_columns[c]], layout_->source_columns[c]);
    std::erase_if(columns_.empty_columns, [&](std::size_t c) {
      if (get_cell_or_empty(cells_, c).empty()) return false;
      emit_warning(
          table_.get_cell_location(c).format_prefix() +
          "this column is skipped because it is unnamed and its first rows are empty; name it in "
          "a header to read it");
      layout_->column_usages[c] = RowLayout::ColumnUsage::none;
      return true;
    });
    has_parsed_row_ = true;
  }

  void check_cell_count() const {
    const std::size_t cell_count = count_data_cells(cells_, columns_.column_count);
    if (cell_count < layout_->min_cell_count || cell_count > columns_.column_count)
      fail(table_.get_cell_location(std::min(cell_count, columns_.column_count)),
           "the row has {} cell{}, but the table has {} column{}", cell_count,
           cell_count == 1 ? "" : "s", columns_.column_count,
           columns_.column_count == 1 ? "" : "s");
  }

  double parse_time(const TimeAxis& axis) {
    if (!axis.has_timestamps) return table_.parse_cell(cells_[axis.column], axis.column);
    return table_.parse_time(cells_[axis.column], axis.column,
                             axis.date_column ? cells_[*axis.date_column] : "");
  }

  /// In a live stream, a time jump is accepted only if the next row confirms it.
  void process_parsed_row() {
    const double time = parsed_row_.times.gap_axis;
    if (std::exchange(starts_block_, false) && timer_) timer_->restart_clock();
    if (unconfirmed_row_) {
      const double jump = timer_->measure_jump(unconfirmed_row_->times.gap_axis);
      const double next_jump = timer_->measure_jump(unconfirmed_row_->times.gap_axis, time);
      has_parsed_row_ = true;
      resolve_jump(next_jump == 0 ||
                   (jump > 0 && next_jump > 0 && timer_->measure_jump(time) > jump));
    } else if (timer_ && is_live() && timer_->measure_jump(time) != 0) {
      unconfirmed_row_ = parsed_row_;
    } else {
      set_pending_row(parsed_row_);
    }
  }

  void resolve_jump(bool is_confirmed) {
    const Row row = *std::exchange(unconfirmed_row_, std::nullopt);
    const double jump = timer_->measure_jump(row.times.gap_axis);
    if (!is_confirmed)
      return malformed_lines_.add_line(
          Error(fmt::format("time {} is inconsistent with both adjacent rows", row.times.gap_axis),
                row.location));
    if (jump < 0 || jump > limits::max_gap_samples) {
      if (++restart_count_ <= 5)
        emit_warning(fmt::format("{}the clock is reset to {}; the row is read as the next sample",
                                 row.location.format_prefix(), row.times.gap_axis));
      timer_->restart_clock();
      // A device reboot loses samples, so 0.1 s is marked missing to keep event intervals from
      // spanning the reset.
      const double rate = channels_[0].rate.value_or(250);
      if (std::abs(jump) > rate)
        masked_row_count_ = static_cast<Index>(std::clamp(rate / 10, 8.0, 1e6));
    }
    set_pending_row(row);
  }

  void set_pending_row(const Row& row) {
    start_gap(timer_ ? timer_->advance_row(row.times, row.location) : count_empty_samples());
    empty_row_count_ = blank_line_count_ = 0;
    pending_samples_ = row.samples;
    has_pending_row_ = true;
  }

  /// The number of missing samples that empty rows represent, without a time column. In a
  /// single-column table an empty cell is a blank line, but an isolated one is usually accidental.
  Index count_empty_samples() {
    if (empty_row_count_ + blank_line_count_ == 0) return 0;
    const bool is_single_column = table_.get_separator() == no_separator;
    const Index missing_count =
        empty_row_count_ + (is_single_column && blank_line_count_ > 1 ? blank_line_count_ : 0);
    const SourceLocation location{table_.get_file_location().file, first_empty_line_number_};
    if (missing_count > 0 && !std::exchange(has_warned_empty_rows_, true))
      emit_warning(location.format_prefix() +
                   "empty rows such as this one are read as missing samples");
    if (missing_count == 0 && is_single_column && blank_line_count_ == 1 &&
        !std::exchange(has_warned_blank_line_, true))
      emit_warning(
          location.format_prefix() +
          "isolated blank lines such as this one are skipped; write nan for a missing sample");
    return missing_count;
  }

  /// Handles the end of input. Returns true if a final row is still pending.
  bool finish_input() {
    if (unconfirmed_row_) {
      const double jump = timer_->measure_jump(unconfirmed_row_->times.gap_axis);
      resolve_jump(jump > 0 && jump <= limits::max_window_frames);
      return true;
    }
    if (footer_location_)
      emit_warning(footer_location_->format_prefix() +
                   "this line and the rest of the file are skipped as a footer");
    if (std::ssize(channels_) > std::max<Index>(32, 8 * table_.get_line_reader().get_line_number()))
      emit_warning(
          fmt::format("{}read as {} channels, but the line count is only {}; if the table is "
                      "transposed, save one sample per line",
                      table_.get_file_location().format_prefix(), channels_.size(),
                      table_.get_line_reader().get_line_number()));
    malformed_lines_.report_total(table_.get_file_location());
    return false;
  }

  TextTable table_;
  TableColumns columns_;
  std::optional<RowLayout> layout_;
  std::optional<RowTimer> timer_;
  std::optional<PlainRowReader> plain_row_reader_;
  Cells cells_;
  Row parsed_row_;
  bool has_parsed_row_ = false;
  std::optional<Row> unconfirmed_row_;   ///< A time jump that awaits confirmation.
  std::vector<double> pending_samples_;  ///< The row that follows the gap.
  bool has_pending_row_ = false;
  Index masked_row_count_ = 0;  ///< Remaining rows to read as missing.
  Index restart_count_ = 0;
  Index empty_row_count_ = 0;  ///< Separator-only rows since the last data row.
  Index blank_line_count_ = 0;
  Index first_empty_line_number_ = 0;  ///< The first empty row or blank line.
  bool has_warned_empty_rows_ = false;
  bool has_warned_blank_line_ = false;
  bool starts_block_ = false;
  std::optional<SourceLocation> footer_location_;  ///< Valid only if no data row follows.
  MalformedLineCounter malformed_lines_;
  std::exception_ptr deferred_error_;
};

}  // namespace

ReaderPtr open_table(InputPtr input, const ReadOptions& options) {
  return std::make_unique<TableReader>(std::move(input), options);
}

}  // namespace avrflow
