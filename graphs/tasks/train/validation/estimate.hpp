// The errors to expect on new data, from the detections on held-out folds.
#pragma once

#include "graphs/tasks/train/validation/folds.hpp"
#include "graphs/tasks/train/validation/held_out.hpp"

namespace avrflow {

/// Returns the `validation` section of a model: the pooled errors at `level`, the F1 of each fold,
/// and a bootstrap interval over the held-out units.
Value estimate_errors(const Folds& folds, std::span<const HeldOutRecording> recordings,
                      std::span<const Calibration> calibrations, std::span<const double> level,
                      const Costs& costs);

}  // namespace avrflow
