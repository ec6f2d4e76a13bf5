// What one pass over a labelled recording measures.
#pragma once

#include "graphs/tasks/train/statistics/amplitude.hpp"
#include "graphs/tasks/train/statistics/class_statistics.hpp"
#include "graphs/tasks/train/statistics/event_shapes.hpp"
#include "nodes/formats/recording/recording.hpp"

namespace avrflow {

struct RecordingStatistics {
  struct ChannelStatistics {
    Amplitude level;
    Amplitude slope;  ///< Of the first difference.
    EventShape shape{};
  };

  std::optional<double> rate;
  Index sample_count = 0;
  std::vector<Event> labels;
  std::vector<std::string> classes;  ///< Of the labels.
  ClassStatistics class_statistics;
  std::vector<ChannelStatistics> channels;
  /// The labels that have a constant run between them and the previous label.
  Index constant_baseline_label_count = 0;
  double constant_sample_count = 0;
};

/// A live stream is not read, so it has no samples and no labels.
RecordingStatistics measure_recording(Recording& recording, Duration tolerance);

}  // namespace avrflow
