// Selects a table's time and index columns, and derives the sample rate.
#pragma once

#include "nodes/formats/table/layout/text_table.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {

/// A column of times or of sample indices.
struct TimeAxis {
  std::size_t column = 0;
  bool is_counter = false;      ///< Contains sample indices, not times.
  bool has_timestamps = false;  ///< Contains dates or times of day, not numbers.
  std::optional<double> unit;   ///< In seconds.
  std::optional<SamplingInterval> interval;
  std::optional<std::size_t> date_column;  ///< Set if dates have a separate column.
  double period = 0;                       ///< Times without a date wrap after this many seconds.
  bool is_bursty = false;
};

struct TableClock {
  std::optional<double> rate;
  std::optional<TimeAxis> gap_axis;   ///< Jumps in this column indicate missing samples.
  std::optional<TimeAxis> time_axis;  ///< Sample times. Its `unit` and `interval` are set.
  std::optional<StartTime> start_time;
};

/// The time unit of `column` in seconds, from its name or the header's unit line.
std::optional<double> find_header_time_unit(const TextTable& table, std::size_t column);

/// `time_axes` and `counter_column` are unmeasured candidates. Reads 1 s of rows, or 4 s if the
/// times are rounded or have jitter.
TableClock measure_clock(TextTable& table, const ReadOptions& options,
                         std::vector<TimeAxis> time_axes,
                         std::optional<std::size_t> counter_column);

}  // namespace avrflow
