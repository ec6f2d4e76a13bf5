// Selects the channels of a recording for a graph's input.
#pragma once

#include "graphs/plan/flat_graph.hpp"
#include "nodes/formats/recording/recording.hpp"

namespace avrflow {

/// Keeps an explicit user selection. Otherwise matches channels by name, or by index if names are
/// absent or duplicated. Throws an error that lists the channels if the match is ambiguous.
void choose_channels(const InputSpec& input, std::span<Recording> recordings);

/// The same for a graph, whose input inherits the channel requirements of the model it feeds.
void choose_channels(const FlatGraph& graph, std::span<Recording> recordings);

/// For training: selects the first recording's channels, except clocks and counters, in all.
void align_channels(std::span<Recording> recordings);

}  // namespace avrflow
