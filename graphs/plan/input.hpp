// The node that represents one of a graph's `inputs`, and validates the stream connected to it.
#pragma once

#include "graphs/plan/flat_graph.hpp"

namespace avrflow {

const NodeType& get_input_node_type();

/// The nodes of the outermost graph's inputs, by index.
std::vector<int> list_input_nodes(const FlatGraph& graph);

/// The spec of an input node, with the channel requirements of the models that it feeds.
InputSpec infer_input_spec(const FlatGraph& graph, int node_index);

}  // namespace avrflow
