#include "graphs/tasks/report/statistics.hpp"

namespace avrflow::page {
namespace {

/// Returns the model's thresholds and 51 evenly spaced ones. These end at 1.5 times the highest
/// model threshold or at the 90th percentile of the detection scores, whichever is greater.
std::vector<double> list_sweep_thresholds(const InstrumentedModel& instrumented_model,
                                          std::span<const Comparison> comparisons) {
  constexpr int interval_count = 50;
  std::vector<double> thresholds = instrumented_model.get_thresholds();
  if (thresholds.empty()) return thresholds;
  std::vector<float> scores;
  for (const Comparison& comparison : comparisons)
    for (const Event& event : comparison.detections.events) scores.push_back(event.score);
  double max_threshold = 1.5 * std::ranges::max(thresholds);
  if (!scores.empty()) {
    const auto percentile_90 = scores.begin() + std::ssize(scores) * 9 / 10;
    std::ranges::nth_element(scores, percentile_90);
    max_threshold = std::max<double>(max_threshold, *percentile_90);
  }
  for (int i = 0; i <= interval_count; ++i)
    thresholds.push_back(std::lerp(instrumented_model.get_candidate_threshold(), max_threshold,
                                   static_cast<double>(i) / interval_count));
  std::ranges::sort(thresholds);
  return thresholds;
}

}  // namespace

Score score_comparison(const std::string& name, const Comparison& comparison, const Costs& costs) {
  Score score{.costs = costs,
              .tolerance_samples = comparison.tolerance.value_or(0),
              .overlap = comparison.overlap};
  const auto& classes = comparison.detections.classes;
  for (std::size_t c = 0; c < classes.size() && classes.size() > 1; ++c)
    score.classes.emplace_back(classes[c], comparison.class_counts[c]);
  for (const Counts& counts : comparison.class_counts) score.total += counts;
  score.total.sample_count = comparison.sample_count;
  for (const Range range : comparison.reference_labels.ignored)
    score.total.sample_count -= range.size();
  score.recordings = {{name, score.total}};
  return score;
}

Value sweep_thresholds(const InstrumentedModel& instrumented_model,
                       std::span<const Comparison> comparisons, const Costs& costs) {
  const std::vector<double> thresholds = list_sweep_thresholds(instrumented_model, comparisons);
  std::vector<Counts> counts(thresholds.size());
  std::vector<double> detection_counts(thresholds.size());
  for (const Comparison& comparison : comparisons) {
    for (std::size_t i = 0; i < thresholds.size(); ++i)
      detection_counts[i] += std::ranges::count_if(comparison.candidates, [&](const Event& event) {
        return event.score >= static_cast<float>(thresholds[i]);
      });
    if (!comparison.tolerance) continue;
    for (std::size_t i = 0;
         const Evaluation& evaluation : comparison.evaluate_candidates(thresholds, costs))
      counts[i++] += evaluation.total;
  }
  Value rows = Value::create_list();
  for (std::size_t i = 0; i < thresholds.size(); ++i)
    rows.items.push_back(
        encode(std::vector{thresholds[i], detection_counts[i], counts[i].avr(costs),
                           counts[i].compute_precision(), counts[i].compute_recall()}));
  return rows;
}

Value compute_displacement_histogram(std::span<const Comparison> comparisons) {
  constexpr double max_bins_per_side = 30;
  const bool has_rates = std::ranges::all_of(
      comparisons, [](auto& comparison) { return comparison.detections.rate.has_value(); });
  const auto get_sample_period = [&](const Comparison& comparison) {
    return has_rates ? 1000 / *comparison.detections.rate : 1;
  };
  double max_sample_period = 0;
  double max_displacement = 0;
  for (const Comparison& comparison : comparisons) {
    max_sample_period = std::max(max_sample_period, get_sample_period(comparison));
    max_displacement = std::max(
        max_displacement, get_sample_period(comparison) *
                              std::min(comparison.overlap ? 4 * comparison.tolerance.value_or(0) + 1
                                                          : comparison.tolerance.value_or(0),
                                       comparison.sample_count));
  }
  // Each bin spans an odd number of samples, so that the bins are symmetric about 0.
  const double bin_width =
      max_sample_period *
      (2 * std::floor(max_displacement / max_sample_period / max_bins_per_side / 2) + 1);
  const Index bins_per_side = std::lround(max_displacement / bin_width);
  std::vector<double> counts(2 * bins_per_side + 1);
  for (const Comparison& comparison : comparisons) {
    // A boundary may be off by any distance, so the outer bins take the rest.
    const auto count_displacement = [&](Index sample_count) {
      ++counts.at(bins_per_side + std::clamp<Index>(std::lround(get_sample_period(comparison) *
                                                                sample_count / bin_width),
                                                    -bins_per_side, bins_per_side));
    };
    for (const Outcome& outcome : comparison.outcomes) {
      if (outcome.type != Outcome::Type::hit) continue;
      count_displacement(outcome.detection.sample - outcome.label_sample);
      if (comparison.overlap)
        count_displacement(outcome.detection.get_end() - outcome.label_sample -
                           outcome.label_length);
    }
  }
  Value rows = Value::create_list();
  for (Index bin = -bins_per_side; bin <= bins_per_side; ++bin)
    rows.items.push_back(encode(std::vector{bin_width * bin, counts[bins_per_side + bin]}));
  return Value::map({{"unit", encode(has_rates ? "ms" : "samples")},
                     {"width", encode(bin_width)},
                     {"rows", rows}});
}

}  // namespace avrflow::page
