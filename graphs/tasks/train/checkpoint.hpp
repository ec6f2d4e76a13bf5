// Checks that a checkpoint matches the requested training.
#pragma once

#include "graphs/tasks/train/setup.hpp"

namespace avrflow {

/// The user's options and the size of the data, which a model stores as `training.request`.
Value describe_request(const TrainingSetup& setup, const Value& settings);

/// Throws if `request` differs from that of `checkpoint`.
void check_same_request(const Graph& checkpoint, const Value& request);

}  // namespace avrflow
