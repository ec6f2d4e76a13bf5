// A JSON Schema for graph files, for completion and validation in an editor.
#pragma once

#include "nodes/contract/node.hpp"

namespace avrflow {

Value build_graph_schema(const std::vector<NodeType>& types);

}  // namespace avrflow
