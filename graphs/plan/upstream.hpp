// The part of a graph that one of its streams depends on.
#pragma once

#include "graphs/plan/flat_graph.hpp"

namespace avrflow {

/// Keeps only the nodes that `wire` depends on. `wire` becomes the only output.
FlatGraph extract_upstream_graph(const FlatGraph& graph, Wire wire);

/// The first node with that role, or null.
const FlatNode* find_first_node(const FlatGraph& graph, NodeRole role);

/// The stream upstream of `network_input` at which the exported part of a model starts.
Wire find_features(const FlatGraph& graph, Wire network_input);

/// The nodes from a decoder to `events`. Each feeds the first input of the next. Empty if the
/// events do not come from a single decoder.
std::vector<int> find_decoding_path(const FlatGraph& graph, Wire events);

/// Appends a copy of that path, with `settings` applied to its decoder, as the output `name`.
void add_decoder_output(FlatGraph& graph, Wire events, const std::string& name,
                        const Value& settings);

}  // namespace avrflow
