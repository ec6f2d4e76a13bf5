#include "graphs/tasks/train/recipe/decoders.hpp"

#include "nodes/math/learning/error_summary.hpp"

namespace avrflow {

namespace {

/// The probability above which a detection lowers the expected cost.
double compute_level(const Costs& costs) {
  const double total_cost = costs.miss + costs.false_alarm;
  return total_cost > 0 ? round_to_digits(costs.false_alarm / total_cost) : 0.5;
}

}  // namespace

DecoderGeometry DecoderBuilder::configure_peaks(PeakSettings& threshold) const {
  const double usual_distance = statistics.get_label_distance_quantile(0.25);
  const double max_zone_radius = std::min(tolerance, usual_distance / 3);
  const double radius = std::min(tolerance, usual_distance / 2);
  // A zone costs twice its radius in look-ahead: once for the sum, and once because its centroid
  // may precede its peak.
  const int zone = budget.allocate_samples(
      sums_zone ? std::floor(max_zone_radius / stride + 0.3) : 0, 2 * stride, 0.15);
  // Limit the spacing: events in new recordings may be much closer together, as in tachycardia.
  const double min_distance = statistics.get_label_distance_quantile(0.005);
  const double spacing =
      statistics.label_distances.empty()
          ? 2 * tolerance
          : std::min(0.6 * min_distance,
                     std::clamp(0.1 * min_distance, 5 * tolerance, 20 * tolerance));
  const double spacing_frames =
      std::max({std::floor(spacing / stride + 0.3), usual_distance > 2 ? 1.0 : 0.0, 1.0 * zone});
  threshold.zone = Duration{zone * stride};
  // Imprecise labels split the output into peaks at both ends of the zone. A window around one
  // must contain the other, but no neighbouring event.
  const double centroid_frames = std::floor(std::min(1.5 * tolerance, spacing / 2) / stride + 0.3);
  if (!options.look_ahead && zone > 0 && centroid_frames > zone)
    threshold.centroid = Duration{centroid_frames * stride};
  threshold.spacing = Duration{spacing_frames * stride};
  threshold.ahead = Duration{budget.allocate_samples(spacing_frames, stride, 0.2) * stride};
  threshold.level = {compute_level(options.cost)};
  threshold.calibration = {{Calibration{}}};
  const auto groups = statistics.class_statistics.group_exclusive_classes(classes);
  // The decoder waits for the events of other classes, each with its own centroid.
  const double exclusion_delay = (std::ceil(tolerance / stride) + 2 * zone + 1) * stride;
  if (!groups.empty() && budget.allocate_samples(1, exclusion_delay, 0.4) > 0) {
    threshold.groups = groups;
    threshold.exclusion = Duration{tolerance};
  }
  return {radius, zone};
}

DecoderGeometry DecoderBuilder::configure_intervals(IntervalSettings& decoder) const {
  const double radius = std::min(tolerance, statistics.get_label_distance_quantile(0.25) / 2);
  const int zone =
      budget.allocate_samples(std::min(std::floor(radius / stride + 0.3), 4.0), 2 * stride, 0.15);
  decoder.zone = Duration{zone * stride};
  const double median_length = get_length_quantile(0.5);
  const double long_length = get_length_quantile(0.75);
  budget.allocate_samples(2, stride);
  decoder.ahead = Duration{
      stride * budget.allocate_samples(std::clamp(2 * long_length, 32.0, 256.0), stride, 0.4)};
  decoder.min_length.clear();
  for (const std::string& name : classes)
    decoder.min_length.push_back({std::round(0.5 * get_length_quantile(0.05, name)) * stride});
  decoder.groups = statistics.class_statistics.group_exclusive_classes(classes);
  decoder.level = {compute_level(options.cost)};
  decoder.calibration = {{Calibration{}}};
  decoder.gain = round_to_digits(std::min(8 / median_length, 1.0));
  decoder.bias = round_to_digits(std::clamp(std::log(1 / decoder.level[0] - 1) / 2, -3.0, 3.0));
  // The context on each side is about 4 frames times 2 to the power of the level count.
  return {radius, zone,
          static_cast<int>(std::clamp(std::ceil(std::log2(long_length / 2)), 4.0, 6.0)),
          median_length};
}

}  // namespace avrflow
