// The node types that a graph can use.
#pragma once

#include "nodes/contract/node.hpp"

namespace avrflow {

const std::vector<NodeType>& get_catalogue();

/// Returns the node type named `name`, or null.
const NodeType* find_node_type(std::string_view name);

}  // namespace avrflow
