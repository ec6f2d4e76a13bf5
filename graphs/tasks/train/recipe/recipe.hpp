// Derives the training hyperparameters from a candidate, the tolerance and the data set statistics.
#pragma once

#include "graphs/tasks/train/recipe/candidate.hpp"
#include "graphs/tasks/train/statistics/dataset_statistics.hpp"
#include "graphs/tasks/train/train.hpp"
#include "nodes/math/learning/train_settings.hpp"
#include "nodes/training/augment_settings.hpp"

namespace avrflow {

struct TrainingConfig {
  std::string front_end_name;  ///< The name of a shipped graph.
  Value front_end_params;      ///< The parameters of that graph.
  AugmentSettings augmentation;
  TrainSettings train_settings;  ///< Without the step count and the pass count.
  Index stride = 1;              ///< Samples per network output frame.
  int feature_count = 0;         ///< An upper bound on the front end's output channels.
};

/// The stride of a candidate whose `stride_factor` is 1.
Index derive_stride(const DatasetStatistics& statistics, Duration tolerance);

/// The probability of inverting each channel, where sign flips are used.
std::vector<double> derive_flip_probabilities(const DatasetStatistics& statistics);

TrainingConfig derive_training_config(const Candidate& candidate,
                                      const DatasetStatistics& statistics,
                                      const TrainOptions& options,
                                      const std::vector<std::string>& classes);

}  // namespace avrflow
