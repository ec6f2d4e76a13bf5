// The data and the options of one training.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/tasks/train/statistics/dataset_statistics.hpp"
#include "graphs/tasks/train/train.hpp"

namespace avrflow {

struct TrainingSetup {
  std::vector<Recording> recordings;
  TrainOptions options;
  Value overrides;  ///< The user's settings of `graph`.
  Graph graph;
  Value final_overrides;      ///< Those that apply only to the final training.
  Value fixed_candidate;      ///< The user's choices, which replace model selection.
  std::optional<Model> base;  ///< The model to fine-tune.
  std::vector<RecordingStatistics> recording_statistics;  ///< One for each recording.
  std::vector<std::string> classes;
  DatasetStatistics statistics;  ///< Of all recordings.

  /// The key of the decoder's settings in the train node.
  std::string get_decoder_name() const {
    return options.intervals ? "find_intervals" : "threshold";
  }
  bool has_derived_front_end() const {
    return !overrides["front"] && graph->root["nodes"]["prepared"]["use"].text == "$front";
  }
};

/// Removes the item `key` from `map`, and returns it.
Value take_item(Value& map, const std::string& key);

/// Aligns the channels, and reads each recording once for its statistics.
TrainingSetup load_training_data(std::vector<Recording> recordings, const Training& training);

}  // namespace avrflow
