#include "nodes/formats/table/time/sampling_interval.hpp"

#include <cmath>

#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

double compute_quantile(std::vector<double> values, double probability) {
  const auto position =
      values.begin() + static_cast<Index>(probability * static_cast<double>(values.size()));
  std::ranges::nth_element(values, position);
  return *position;
}

/// Fits the sampling interval to the `steps` of magnitude up to `max_step`.
SamplingInterval fit_sampling_interval(std::vector<double> steps, double max_step,
                                       bool is_uniform) {
  const auto jump_count =
      std::erase_if(steps, [&](double step) { return std::abs(step) > max_step; });
  const auto step_count = static_cast<double>(steps.size());
  const double mean = std::accumulate(steps.begin(), steps.end(), 0.0) / step_count;
  double lag = 0;
  double min_lag = 0;
  double max_lag = 0;
  for (const double step : steps) {
    lag += step / mean - 1;
    min_lag = std::min(min_lag, lag);
    max_lag = std::max(max_lag, lag);
  }
  const double relative_error =
      (max_lag - min_lag) * std::sqrt(static_cast<double>(jump_count + 1)) / step_count;
  return {mean, relative_error, max_lag - min_lag, max_step, is_uniform};
}

/// Times quantised to about one step show apparent one-sample jumps at regular intervals.
bool has_rounding_jumps(const std::vector<double>& steps, double max_step) {
  std::vector<Index> jumps;
  for (Index i = 0; i < std::ssize(steps); ++i)
    if (steps[i] > max_step && steps[i] < 1.5 * max_step) jumps.push_back(i);
  if (jumps.size() < 4) return false;
  std::adjacent_difference(jumps.begin(), jumps.end(), jumps.begin());
  const auto [min_spacing, max_spacing] = std::ranges::minmax(std::span(jumps).subspan(1));
  return max_spacing - min_spacing <= 1;
}

/// For `times` that are mostly NaN. A packet whose step exceeds `max_ratio` times the median
/// contains a gap.
std::optional<SamplingInterval> measure_packets(std::span<const double> times, double max_ratio) {
  std::vector<double> lengths;
  std::vector<double> steps;
  for (std::size_t i = 0, last = times.size(); i < times.size(); ++i) {
    if (!std::isfinite(times[i])) continue;
    if (last < i && times[i] > times[last]) {
      lengths.push_back(static_cast<double>(i - last));
      steps.push_back((times[i] - times[last]) / lengths.back());
    }
    last = i;
  }
  if (steps.empty()) return std::nullopt;
  const double max_step = max_ratio * compute_quantile(steps, 0.499);
  double row_count = 0;
  double duration = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] > max_step) lengths[i] = steps[i] = 0;
    row_count += lengths[i];
    duration += lengths[i] * steps[i];
  }
  const double mean = duration / row_count;
  double jitter = 0.25;  // In steps. The minimum allows for rounding that few packets may hide.
  for (std::size_t i = 0; i < steps.size(); ++i)
    jitter = std::max(jitter, lengths[i] * std::abs(steps[i] / mean - 1));
  if (!std::isnormal(mean)) return std::nullopt;
  return SamplingInterval{mean, jitter / row_count, jitter,
                          mean * (1 + compute_quantile(lengths, 0.9) / 2), false};
}

}  // namespace

double round_to_fewest_digits(double number, double tolerance) {
  for (int digit_count = 1; digit_count < 16; ++digit_count) {
    const auto round_to_digits = [&](double x) {
      return parse_double(fmt::format("{:.{}e}", x, digit_count - 1)).value_or(x);
    };
    if (std::abs(round_to_digits(number) / number - 1) <= tolerance) return round_to_digits(number);
    // The interval must have fewer digits than the rate, or some interval would always match first.
    const double inverse =
        parse_double(fmt::format("{:.{}e}", 1 / number, std::max(0, digit_count - 2)))
            .value_or(1 / number);
    if (digit_count > 3 && std::abs(inverse * number - 1) <= tolerance) {
      const double nearest_integer = std::rint(1 / inverse);
      return std::abs(nearest_integer * inverse - 1) < 1e-14 ? nearest_integer : 1 / inverse;
    }
  }
  return number;
}

std::optional<SamplingInterval> estimate_sampling_interval(std::span<const double> times) {
  const auto is_missing = [](double time) { return std::isnan(time); };
  if (2 * std::ranges::count_if(times, is_missing) >= std::ssize(times))
    if (const auto interval = measure_packets(times, 1.5);
        interval && interval->max_step > 1.75 * interval->step)
      return interval;
  std::vector<double> steps;
  std::vector<double> positive_steps;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (const double step = times[i] - times[i - 1]; std::isfinite(step)) steps.push_back(step);
    if (times[i] > times[i - 1] && std::isfinite(times[i] - times[i - 1]))
      positive_steps.push_back(steps.back());
  }
  if (positive_steps.empty()) return std::nullopt;
  const double median = compute_quantile(positive_steps, 0.499);
  // A large backward step is an error or a wrap. RowTimer handles it, with its line number.
  std::erase_if(steps, [&](double step) { return step < -2.5 * median; });

  SamplingInterval interval = fit_sampling_interval(steps, 1.501 * median, true);
  const auto is_step_multiple = [&](double step) {
    const double samples = step / interval.step;
    return samples > 4 || (samples > 0.5 && std::abs(std::remainder(samples, 1)) < 0.35);
  };
  const auto irregular_count = std::ssize(steps) - std::ranges::count_if(steps, is_step_multiple);
  if (irregular_count <= std::ssize(steps) / 200 && !has_rounding_jumps(steps, interval.max_step)) {
    interval.max_step = 1.5 * interval.step;
  } else {
    // If rows share timestamps, only those between the first and last change determine the rate.
    if (positive_steps.size() > 1 && std::ranges::count(steps, 0) > 0) {
      while (steps.back() <= 0) steps.pop_back();
      steps.erase(steps.begin(), std::ranges::find(steps, positive_steps[0]) + 1);
    }
    interval = fit_sampling_interval(steps, 2.5 * compute_quantile(positive_steps, 0.9), false);
  }
  return interval.step > 0 && std::isfinite(interval.relative_error) ? std::optional(interval)
                                                                     : std::nullopt;
}

std::optional<SamplingInterval> measure_bursts(std::span<const double> times) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < times.size(); ++i)
    steps.push_back(std::isfinite(times[i] - times[i - 1]) ? times[i] - times[i - 1] : 0);
  if (steps.size() < 8) return std::nullopt;
  // The third longest, so that a real gap or a corrupt time does not set the scale.
  const double pause = compute_quantile(steps, 1 - 2.5 / static_cast<double>(steps.size()));
  if (!(pause > 3 * std::max(compute_quantile(steps, 0.4), 0.0))) return std::nullopt;

  // A burst's arrival time is the acquisition time of its last sample.
  std::vector<double> arrivals(times.size(), NAN);
  std::size_t burst_begin = 0;
  std::size_t max_burst_length = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    max_burst_length = std::max(max_burst_length, i + 1 - burst_begin);
    if (steps[i] <= pause / 3) continue;
    arrivals[i] = times[i];
    burst_begin = i + 1;
  }
  auto interval = measure_packets(arrivals, 4);
  const auto burst_length = static_cast<double>(max_burst_length);
  if (!interval || burst_length * interval->step > 4 * pause) return std::nullopt;
  interval->jitter += burst_length;
  interval->max_step = 2.5 * pause;
  return interval;
}

}  // namespace avrflow
