#include "nodes/formats/table/time/row_timer.hpp"

#include <utility>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

/// Drift needs this many consecutive deviations of one sign, which excludes rounding and outliers.
constexpr int min_deviating_count = 16;

/// Whether `step` is one unit in the 6th significant digit, the precision of printf's %g and awk.
bool is_rounding_step(double time, double step) {
  const double resolution = std::pow(10, std::floor(std::log10(std::abs(time))) - 5);
  return std::abs(step / resolution - 1) < 1e-6 &&
         std::abs(std::remainder(time / resolution, 1)) < 1e-6;
}

}  // namespace

RowTimer::RowTimer(const TableClock& clock, Timeline* timeline)
    : gap_axis_interval_(
          clock.gap_axis->interval.value_or(SamplingInterval{.step = 0, .max_step = HUGE_VAL})),
      is_counter_(clock.gap_axis->is_counter),
      period_(clock.gap_axis->period) {
  if (!clock.time_axis || !clock.rate) return;
  timeline_ = timeline;
  unit_ = *clock.time_axis->unit;
  interval_ = 1 / *clock.rate;
  const SamplingInterval& time_interval = *clock.time_axis->interval;
  tolerance_ = interval_ * (time_interval.is_uniform ? 0.25 : 0.25 + time_interval.jitter);
}

double RowTimer::get_step(double from, double to) const {
  const double step = to - from;
  if (period_ > 0 && step <= -period_ / 2 && from <= period_) return step + period_;
  if (is_counter_ && step < 0 && to < from / 2)
    return (std::max(max_counter_, from) - from) + (to - std::min(min_counter_, to)) + 1;
  return step;
}

double RowTimer::measure_jump(double from, double to) const {
  const double step = get_step(from, to);
  const bool is_backward = step < (gap_axis_interval_.is_uniform ? -0.5 * gap_axis_interval_.step
                                                                 : -gap_axis_interval_.max_step);
  const bool is_gap = step > gap_axis_interval_.max_step &&
                      (is_counter_ || period_ > 0 || !is_rounding_step(to, step));
  return is_backward || is_gap ? step / gap_axis_interval_.step : 0;
}

Index RowTimer::advance_row(RowTimes times, const SourceLocation& location) {
  const double time =
      std::isnan(times.gap_axis) ? last_time_ + gap_axis_interval_.step : times.gap_axis;
  const double step = get_step(last_time_, time);
  const double jump = measure_jump(time);
  if (jump < 0)
    fail(location,
         "the time decreases from {} to {}; sort the rows, or specify {} if this is not a time "
         "column",
         last_time_, time, Setting{"time_column", "none"});
  if (step == 0 && gap_axis_interval_.is_uniform && !std::exchange(has_warned_repeat_, true))
    emit_warning(location.format_prefix() +
                 "this row has the same time as the previous row, and is read as the next sample");

  const double missing_count =
      jump > 0 ? std::max(0.0, std::round(jump - step_deficit_ / gap_axis_interval_.step) - 1) : 0;
  if (!(missing_count <= limits::max_gap_samples))
    fail(location, "the time jumps by {} samples; the limit is {}", missing_count,
         limits::max_gap_samples);
  if (step <= 0.5 * gap_axis_interval_.step) step_deficit_ += gap_axis_interval_.step - step;
  if (step >= 1.5 * gap_axis_interval_.step) step_deficit_ = 0;
  // A wrap or restart changes the clock's origin, not the elapsed time.
  if (!is_counter_ && step != time - last_time_) origin_ = missing;
  if (time < last_time_ || std::isnan(last_time_)) {
    min_counter_ = std::min(min_counter_, time);
    max_counter_ = std::max(max_counter_, last_time_);
  }
  last_time_ = time;
  sample_count_ += static_cast<Index>(missing_count);
  count_sample(times.time_axis);
  return static_cast<Index>(missing_count);
}

void RowTimer::track_drift(double seconds, double deviation) {
  const Index sample = sample_count_ - 1;
  if (std::isnan(origin_)) {
    origin_ = seconds - static_cast<double>(sample) * interval_;
    return;
  }
  if (deviation * min_deviation_ <= 0) deviating_count_ = 0;
  if (deviating_count_++ == 0 || std::abs(deviation) < std::abs(min_deviation_))
    min_deviation_ = deviation;
  if (deviating_count_ < min_deviating_count) return;
  deviating_count_ = 0;
  origin_ += min_deviation_;
  // With an index column, the clock may wrap or be reset. A large backward step is not drift.
  if (min_deviation_ < -4 * tolerance_ - min_deviating_count * interval_) return;
  drift_ += min_deviation_;
  timeline_->add_anchor(sample, static_cast<double>(sample) * interval_ + drift_);
}

}  // namespace avrflow
