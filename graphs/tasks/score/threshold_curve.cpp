#include "graphs/tasks/score/threshold_curve.hpp"

namespace avrflow {

std::vector<double> resolve_thresholds(std::vector<double> requested, double typical_score) {
  std::ranges::sort(requested);
  if (!requested.empty()) return requested;
  const double exponent = typical_score > 0 ? std::ceil(std::log10(typical_score)) - 2 : -2;
  const double scale = std::pow(10, std::abs(exponent));
  for (int i = 1; i <= 200; ++i) requested.push_back(exponent < 0 ? i / scale : i * scale);
  return requested;
}

ThresholdCurve compute_curve(const std::vector<double>& thresholds, const Labels& detections,
                             const Labels& labels, const ScoringRule& rule) {
  const auto class_count = static_cast<int>(detections.classes.size());
  const std::vector<Evaluation> evaluations =
      evaluate_thresholds(thresholds, labels.events, detections.events, labels.ignored,
                          {rule.tolerance, rule.overlap, rule.costs, true}, class_count,
                          map_classes(labels.classes, detections.classes));
  ThresholdCurve curve{thresholds, detections.classes};
  for (int c = 0; c < class_count; ++c)
    for (const Evaluation& evaluation : evaluations)
      curve.counts.push_back(evaluation.class_counts[c]);
  return curve;
}

ThresholdCurve& ThresholdCurve::operator+=(const ThresholdCurve& other) {
  if (thresholds != other.thresholds || classes != other.classes)
    fail("cannot add threshold curves whose thresholds or classes differ");
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  seconds += other.seconds;
  return *this;
}

// A class's rows end at the first threshold without detections.
Collected ThresholdCurve::build_records(const Costs& costs) const {
  Collected table{.type = {.kind = Kind::records,
                           .names = {"label", "threshold", "precision", "recall",
                                     "false_alarms_per_hour", "avr"},
                           .record_classes = classes}};
  for (std::size_t c = 0; c < classes.size(); ++c)
    for (std::size_t t = 0; t < thresholds.size(); ++t) {
      const Counts& row = counts[c * thresholds.size() + t];
      table.records.insert(
          table.records.end(),
          {static_cast<double>(c), thresholds[t], row.compute_precision(), row.compute_recall(),
           3600.0 * row.false_alarms / seconds, row.avr(costs)});
      if (std::isnan(row.compute_precision())) break;
    }
  return table;
}

}  // namespace avrflow
