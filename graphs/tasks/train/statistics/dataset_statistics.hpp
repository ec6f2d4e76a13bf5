// Statistics of a set of recordings, from which the hyperparameters are derived.
#pragma once

#include "graphs/tasks/train/statistics/recording_statistics.hpp"

namespace avrflow {

struct DatasetStatistics {
  std::optional<double> rate;  ///< The model's rate; the lengths below use it.
  int channel_count = 0;
  double sample_count = 0;
  Index recording_count = 0;
  Index label_count = 0;
  /// Sorted distances between consecutive labels of one class.
  std::vector<double> label_distances;
  ClassStatistics class_statistics;
  double labelled_sample_count = 0;  ///< The total length of the intervals.
  /// The channel whose event shape is most consistent across recordings, if any is consistent.
  std::optional<int> reference_channel_index;
  /// Whether most label distances are within 15% of the previous one: the events have a tempo.
  bool is_periodic = false;
  bool is_constant_between_events = false;
  bool is_mostly_constant = false;  ///< Unlike a signal that only clips between events.
  /// For each channel, the median over the recordings. Empty if their scales differ widely.
  std::vector<Amplitude> levels;
  std::vector<Amplitude> slopes;
  /// Whether the recordings also have similar offsets, so that events may depend on the level.
  bool has_consistent_level = false;
  /// The median of slope deviation / level deviation: about the mean frequency, in radians.
  double roughness = 0;

  /// The `fraction` quantile of `label_distances`. If that is empty, returns the mean recording
  /// length, or infinity if there are no samples.
  double get_label_distance_quantile(double fraction) const;
};

/// Labels of different classes may coincide if `by_class` is set.
DatasetStatistics summarise_recordings(std::span<const RecordingStatistics* const> recordings,
                                       std::optional<double> rate, bool by_class);

}  // namespace avrflow
