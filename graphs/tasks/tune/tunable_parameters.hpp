// The tunable parameters of a graph, and how their values are written back to it.
#pragma once

#include "graphs/spec/graph.hpp"
#include "nodes/math/search.hpp"

namespace avrflow {

/// A numeric parameter, or a categorical one if `choices` is not empty.
struct TunableParameter {
  std::string name;     ///< A parameter of the graph or, as node.name, of a node.
  int list_index = -1;  ///< The element's index in a list parameter, or -1.
  double start = 0;
  bool in_seconds = false;
  SearchAxis axis;
  std::vector<Value> choices;

  std::string get_label() const;
  Value encode_value(double number) const;
  /// Writes `value` to this parameter in the graph `root`.
  void set_value(Value& root, Value value) const;
};

/// Each request is NAME, NAME=LOW:HIGH or NAME=A,B,C. If `requests` is empty, returns the graph's
/// numeric parameters or, if it has none, the nodes' explicit numeric parameters and each threshold
/// node's `level`.
std::vector<TunableParameter> find_tunable_parameters(const GraphSpec& graph,
                                                      const std::vector<std::string>& requests);

/// Returns `graph` with its relative paths rewritten to be relative to `directory`.
Graph relocate_paths(const Graph& graph, const std::string& directory);

}  // namespace avrflow
