// Finds parts of the training data that have events but no labels.
#pragma once

#include "graphs/tasks/train/validation/folds.hpp"
#include "graphs/tasks/train/validation/held_out.hpp"

namespace avrflow {

/// Warns about each long range without labels, in which the held-out scores are nearly as dense as
/// they are in the labelled ranges.
void warn_about_unlabelled_ranges(const Folds& folds, std::span<const HeldOutRecording> recordings,
                                  const DatasetStatistics& statistics);

}  // namespace avrflow
