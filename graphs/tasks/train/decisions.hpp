// What the held-out folds decide about a training.
#pragma once

#include "graphs/tasks/train/recipe/candidate.hpp"
#include "graphs/tasks/train/setup.hpp"

namespace avrflow {

/// A checkpoint holds the part that is complete.
struct Decisions {
  SelectionSummary selection;
  std::optional<Candidate> candidate;  ///< Set last.
  Value decoder = Value::map();        ///< The settings of the decoder that the folds give.
  Value validation;                    ///< The `validation` section of the model.

  static Decisions restore(const Model& checkpoint);
};

/// Splits the data, selects a candidate, calibrates it, and estimates its errors. Without folds, it
/// takes the first candidate.
void decide_on_folds(const TrainingSetup& setup, const RunOptions& options, Decisions& decisions);

}  // namespace avrflow
