#include "nodes/formats/labels/label_clock.hpp"

#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

std::string format_time(double seconds) {
  return seconds >= min_unix_time ? format_timestamp(seconds, false)
                                  : fmt::format("{:g} s", seconds);
}

}  // namespace

LabelClock::LabelClock(LabelList& list, std::span<const double> times, TimeBase time_base,
                       const SourceLocation& file)
    : rate_(list.get_rate()), time_base_(time_base) {
  const LabelOptions& options = list.options;
  if (!options.scan_times || times.empty()) return;
  const auto [timeline, sample_count] = options.scan_times();
  timeline_ = timeline;
  if (!timeline) list.set_assume_no_drift();
  const double duration =
      sample_count ? Clock{.rate = rate_, .timeline = timeline}.get_seconds(*sample_count)
                   : HUGE_VAL;
  if (options.origin != "start" && (time_base != TimeBase::start || options.origin == "clock"))
    choose_origin(options, times, duration, file);
}

void LabelClock::choose_origin(const LabelOptions& options, std::span<const double> times,
                               double duration, const SourceLocation& file) {
  const auto [min_time, max_time] = std::ranges::minmax(times);
  const bool has_dates = min_time >= min_unix_time;
  if (!options.start_time && (has_dates || options.origin == "clock"))
    fail<UsageError>(file, "the labels start at {}, but {} has no start time; specify {}",
                     format_time(min_time), options.record, Setting{"start_time"});
  const StartTime start = options.start_time.value_or(StartTime{});
  // If only one side has a date, the other side's time of day is taken to be on that date.
  double clock_origin = start.seconds;
  if (has_dates && !start.has_date() && start.seconds < seconds_per_day)
    clock_origin += seconds_per_day * std::floor((min_time - start.seconds + 1) / seconds_per_day);
  if (!has_dates && start.has_date() && time_base_ == TimeBase::clock_time)
    clock_origin = std::fmod(start.seconds, seconds_per_day);
  if (std::abs(clock_origin) * rate_ < 0.5) return;

  const auto count_in_range = [&](double origin) {
    return std::ranges::count_if(times, [&](double time) {
      const double elapsed = get_elapsed_time(time, origin);
      return elapsed * rate_ >= -0.5 && elapsed <= duration;
    });
  };
  // A clock that starts at 0 s has no time of day, so dates would match it only by chance.
  const bool are_clocks_comparable = !has_dates || start.has_date() || start.is_time_of_day;
  const Index clock_match_count = are_clocks_comparable ? count_in_range(clock_origin) : 0;
  const Index start_match_count = has_dates || options.origin == "clock" ? 0 : count_in_range(0);
  const Index label_count = std::ssize(times);
  if (clock_match_count == 0 && start_match_count == 0)
    fail(file,
         "the label times range from {} to {}, and none lies within {}, which starts at {}{}; "
         "check {}, {} and {}",
         format_time(min_time), format_time(max_time), options.record, format_time(start.seconds),
         std::isfinite(duration) ? fmt::format(" and lasts {:g} s", duration) : "",
         Setting{"label_unit"}, Setting{"date_order"}, Setting{"start_time"});
  // With a 1-based sample clock the two origins differ too little to be reported as ambiguous.
  const bool is_negligible = std::abs(clock_origin) * rate_ < 1.5;
  if (clock_match_count > 0 && start_match_count > 0 &&
      (clock_match_count == label_count) == (start_match_count == label_count) && !is_negligible)
    fail<UsageError>(file,
                     "the clock of {} starts at {}, so the label times may be on that clock or "
                     "relative to the first sample; specify {} or start",
                     options.record, format_time(start.seconds), Setting{"label_origin", "clock"});
  if (clock_match_count >= start_match_count) origin_ = clock_origin;
}

double LabelClock::get_elapsed_time(double time, double origin) const {
  const bool is_past_midnight = time_base_ == TimeBase::clock_time && origin < seconds_per_day &&
                                time - origin < -seconds_per_day / 2;
  return time - origin + (is_past_midnight ? seconds_per_day : 0);
}

Index LabelClock::find_sample(double time, const SourceLocation& location) const {
  const double elapsed = get_elapsed_time(time, origin_);
  return LabelList::round_to_sample(
      timeline_ ? timeline_->find_sample(elapsed, rate_) : elapsed * rate_, location);
}

}  // namespace avrflow
