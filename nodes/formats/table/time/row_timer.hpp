// Tracks a table's time column row by row, to detect missing samples and clock drift.
#pragma once

#include "nodes/formats/table/time/table_clock.hpp"

namespace avrflow {

/// A row's values in TableClock's two axes. NaN is missing.
struct RowTimes {
  double gap_axis = missing;
  double time_axis = missing;
};

class RowTimer {
 public:
  /// `clock.gap_axis` must be set. Drift is recorded in `timeline`, unless that is null.
  RowTimer(const TableClock& clock, Timeline* timeline);

  /// Fast path: accepts the next row only if its step is 0.5 to 1.5 sampling intervals.
  bool advance_if_regular(RowTimes times) {
    const double step = times.gap_axis - last_time_;
    if (!(step > 0.5 * gap_axis_interval_.step && step < 1.5 * gap_axis_interval_.step))
      return false;
    last_time_ = times.gap_axis;
    count_sample(times.time_axis);
    return true;
  }
  /// Accepts the next row, and returns the number of missing samples before it.
  Index advance_row(RowTimes times, const SourceLocation& location);

  /// The distance in samples from the last row to `time` for a gap or a backward step; else 0.
  double measure_jump(double time) const { return measure_jump(last_time_, time); }
  double measure_jump(double from, double to) const;
  /// Makes the next row the next sample, whatever its time.
  void restart_clock() { last_time_ = missing; }

 private:
  double get_step(double from, double to) const;

  void count_sample(double time) {
    const double deviation =
        time * unit_ - origin_ - static_cast<double>(sample_count_++) * interval_;
    if (std::abs(deviation) <= tolerance_)
      deviating_count_ = 0;
    else if (timeline_ && !std::isnan(time))
      track_drift(time * unit_, deviation);
  }
  void track_drift(double seconds, double deviation);

  SamplingInterval gap_axis_interval_;
  bool is_counter_;  ///< A counter may wrap to its minimum value.
  double period_;    ///< See TimeAxis::period.
  double last_time_ = missing;
  Index sample_count_ = 0;
  double step_deficit_ = 0;  ///< Shortfall of short steps; offsets the next long step.
  double min_counter_ = HUGE_VAL;
  double max_counter_ = -HUGE_VAL;
  bool has_warned_repeat_ = false;

  // The expected time is origin_ + sample * interval_. All values are in seconds.
  Timeline* timeline_ = nullptr;
  double unit_ = 0;
  double interval_ = 0;
  double tolerance_ = HUGE_VAL;
  double origin_ = missing;
  double drift_ = 0;          ///< Cumulative.
  double min_deviation_ = 0;  ///< Smallest in magnitude in the current run.
  int deviating_count_ = 0;
};

}  // namespace avrflow
