// Divides the training data into folds for cross-validation.
#pragma once

#include "graphs/tasks/train/setup.hpp"

namespace avrflow {

/// What is never split between training and validation.
enum class FoldUnit { group, recording, segment };

inline std::vector<std::string> names(FoldUnit /*unused*/) {
  return {"group", "recording", "segment"};
}

struct Folds {
  struct Part {
    Recording recording;  ///< A copy in memory of a recording, or of a segment of it.
    RecordingStatistics statistics;
    Index first_sample = 0;  ///< In the original recording.
    int unit_index = 0;
    int fold_index = 0;
  };

  std::vector<Part> parts;
  FoldUnit unit = FoldUnit::recording;
  int fold_count = 0;  ///< 0 if the labels are too few to hold any out.
};

/// Holds out groups or recordings, or segments if only one recording has labels. The folds have
/// similar label counts. Data beyond `max_sample_count` is left out.
Folds split_into_folds(const TrainingSetup& setup, double max_sample_count);

}  // namespace avrflow
