// The layers of a default network.
#pragma once

#include "graphs/tasks/train/recipe/candidate.hpp"
#include "graphs/tasks/train/recipe/look_ahead_budget.hpp"
#include "nodes/math/network/network.hpp"

namespace avrflow {

/// A stem that lowers the rate to the stride, then the layers of the candidate's topology.
/// `hop` is the samples per input frame, and `stride` those per output frame.
std::vector<Layer> derive_layers(const Candidate& candidate, int channel_count, Index hop,
                                 Index stride, int level_count, LookAheadBudget& budget);

}  // namespace avrflow
