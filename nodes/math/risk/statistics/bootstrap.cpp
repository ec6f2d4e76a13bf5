#include "nodes/math/risk/statistics/bootstrap.hpp"

#include "nodes/math/random.hpp"

namespace avrflow {

namespace {

Counts sum_counts(std::span<const Counts> units) {
  Counts total;
  for (const Counts& counts : units) total += counts;
  return total;
}

/// The 5th and 95th percentiles over resampled units. A few units cannot show how much a new one
/// differs, so the interval is widened as Student's t is, and to that of independent errors.
std::vector<double> estimate_interval(std::span<const Counts> units, auto compute_metric,
                                      double min_variance, double max_value) {
  constexpr int resample_count = 400;
  std::vector<double> values;
  Random random(1);
  for (int i = 0; i < resample_count; ++i) {
    Counts sum;
    for (std::size_t n = 0; n < units.size(); ++n)
      sum += units[random.draw_index(std::ssize(units))];
    values.push_back(compute_metric(sum));
  }
  std::ranges::sort(values);
  const double value = compute_metric(sum_counts(units));
  const double widening = 1 + 1.5 / static_cast<double>(units.size() - 1);
  const auto widen_radius = [&](double radius) {
    return std::max(widening * radius, 1.645 * std::sqrt(min_variance));
  };
  return {std::max(value - widen_radius(value - values[resample_count / 20]), 0.0),
          std::min(value + widen_radius(values[resample_count - 1 - resample_count / 20] - value),
                   max_value)};
}

}  // namespace

std::vector<double> estimate_f1_interval(std::span<const Counts> units) {
  const Counts total = sum_counts(units);
  const auto label_count = static_cast<double>(total.get_label_count());
  return estimate_interval(
      units, [](const Counts& counts) { return counts.hits > 0 ? counts.f1() : 0; },
      (total.f1() * (1 - total.f1()) + 1 / label_count) / label_count, 1);
}

std::vector<double> estimate_avr_interval(std::span<const Counts> units, const Costs& costs) {
  const Counts total = sum_counts(units);
  const double risk_per_error = (costs.miss + costs.false_alarm) / 2 / total.get_label_count();
  return estimate_interval(
      units,
      [&](const Counts& counts) {
        return counts.compute_cost(costs) / std::max<Index>(counts.get_label_count(), 1);
      },
      risk_per_error * (total.avr(costs) + risk_per_error), INFINITY);
}

}  // namespace avrflow
