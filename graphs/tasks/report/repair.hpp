// Corrects imprecise labels with a detector that was trained on them.
#pragma once

#include "graphs/tasks/report/comparison.hpp"

namespace avrflow {

struct RepairOptions {
  std::optional<Duration> tolerance;
  bool add_missing = false;
  bool drop_spurious = false;

  Params params();
};

struct RepairResult {
  /// Each label is moved to its matching detection, if it has one, and keeps its class.
  Labels labels;
  /// Events of class "missing" (a detection without a label) or "spurious" (a label without a
  /// detection). For a multi-class model, the event's class name is appended.
  Labels suspect_labels;
  Clock clock;                       ///< Of the recording.
  std::vector<Index> displacements;  ///< In samples, for each matched label.
};

/// Labels of classes that the model was not trained on are unchanged.
RepairResult repair_labels(const Model& model, Recording& recording,
                           const RepairOptions& repair_options = {},
                           const RunOptions& options = {});

}  // namespace avrflow
