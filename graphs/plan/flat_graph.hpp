// A graph with its parameters substituted and the graphs that it uses expanded.
#pragma once

#include <map>

#include "graphs/spec/graph.hpp"
#include "nodes/contract/node.hpp"

namespace avrflow {

/// One output port of one node.
struct Wire {
  int node = -1;
  int port = 0;

  bool is_connected() const { return node >= 0; }
  auto operator<=>(const Wire&) const = default;
};

struct FlatNode {
  std::string name;  ///< Prefixed by the enclosing subgraphs: "strict/pulses".
  const NodeType* type = nullptr;
  Value params;
  std::vector<Wire> in;
  std::string used_from;  ///< One "used from" line for each enclosing subgraph.

  NodeRole get_role() const { return type ? type->role : NodeRole::other; }
  /// Adds `name` and `used_from` to `error`, and this node's source location if it has none.
  Error add_error_context(const Error& error) const;
};

struct FlatGraph {
  /// In topological order. Node 0 has no type: it represents the recording, and outputs its signal,
  /// its labels, and a stream for each further input.
  std::vector<FlatNode> nodes;
  std::vector<std::pair<std::string, InputSpec>> inputs;
  std::vector<std::pair<std::string, Wire>> outputs;
  /// The outputs of subgraphs, by a name such as "detector/scores".
  std::map<std::string, Wire> nested_outputs;

  /// The types of the source nodes that `bind_inputs` has added.
  std::vector<std::shared_ptr<const NodeType>> source_types;

  /// The first input that takes this kind of stream, or null.
  const InputSpec* find_input(Kind kind) const;
};

struct Arguments {
  /// Each item sets a parameter of the graph or, as a map, parameters of its node of that name.
  Value settings = Value::map();
  /// Graphs for `use: $name`, by the name of the parameter.
  std::map<std::string, Graph> graphs;
  /// The only output to keep. If empty, all are kept, except a saved model's features and scores.
  std::string output;
};

/// Throws one error that lists every error with its source location.
FlatGraph expand(const Graph& graph, const Arguments& arguments = {});

}  // namespace avrflow
