// The catalogue entry shared by most nodes in this directory.
#pragma once

#include "nodes/contract/node.hpp"

namespace avrflow {

/// Returns a node type with one signal input and one signal output.
template <class T>
NodeType signal_node(std::string name, std::string purpose) {
  const Port port{"signal", {Kind::signal}};
  return {std::move(name), std::move(purpose), {port}, {port}, make<T>};
}

}  // namespace avrflow
