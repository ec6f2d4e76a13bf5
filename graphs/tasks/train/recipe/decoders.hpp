// Derives the settings of the node that converts scores to events.
#pragma once

#include "graphs/tasks/train/recipe/look_ahead_budget.hpp"
#include "graphs/tasks/train/statistics/dataset_statistics.hpp"
#include "graphs/tasks/train/train.hpp"
#include "nodes/math/learning/train_settings.hpp"

namespace avrflow {

/// What the network and the loss take from the decoder.
struct DecoderGeometry {
  double radius = 0;  ///< Of the loss's zone, in samples.
  int zone = 0;       ///< The half-width of the decoder's sum, in output frames.
  int level_count = 4;
  double median_length = 0;  ///< Of the intervals, in output frames.
};

struct DecoderBuilder {
  const DatasetStatistics& statistics;
  const TrainOptions& options;
  const std::vector<std::string>& classes;
  LookAheadBudget& budget;
  double tolerance;  ///< In samples, as is `stride`.
  double stride;
  bool sums_zone;

  DecoderGeometry configure_peaks(PeakSettings& threshold) const;
  DecoderGeometry configure_intervals(IntervalSettings& decoder) const;
  /// The `fraction` quantile of the interval lengths, in output frames. A stream has none in
  /// advance.
  double get_length_quantile(double fraction, const std::string& class_name = "") const {
    return statistics.class_statistics.compute_length_quantile(fraction, class_name)
               .value_or(64 * fraction * stride) /
           stride;
  }
};

}  // namespace avrflow
