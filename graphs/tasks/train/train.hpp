// Trains a model from labelled recordings and a tolerance.
#pragma once

#include "graphs/run/run.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow {

/// The user's training options. Only `tolerance` is required.
struct TrainOptions {
  Duration tolerance;
  Costs cost;
  bool classes = false;
  std::vector<LossType> loss;
  Index seed = 1;
  double effort = 1;
  std::optional<Duration> look_ahead;
  std::vector<Path> noise;
  bool online = false;
  std::string graph = "train";
  bool intervals = false;

  Params params();
};

struct Training {
  TrainOptions options;
  /// Overrides of the derived settings, for the nodes of the training graph.
  Value settings = Value::map();
  Graph from;        ///< A model to fine-tune.
  Graph checkpoint;  ///< A checkpoint to resume, trained on the same data.
  /// Called when every input has been read once, and before the first step.
  std::function<void()> on_ready;
};

Graph train(std::vector<Recording> recordings, const Training& training,
            const RunOptions& options = {});

}  // namespace avrflow
