// Identifies a recording's signal channel from the channels' names, units and first samples.
#pragma once

#include "graphs/spec/graph.hpp"
#include "nodes/formats/recording/recording.hpp"

namespace avrflow {

/// Returns the index of the one channel that matches `input`, and reports it in a warning.
/// Throws an error that lists the channels if there is no unique match.
int identify_signal_channel(const InputSpec& input, Recording& recording);

bool is_clock_or_constant(Recording& recording, int channel);

/// Removes clocks and counters from `channels`, with a warning for each, unless none would remain.
std::vector<int> exclude_clocks(Recording& recording, const std::vector<int>& channels);

}  // namespace avrflow
