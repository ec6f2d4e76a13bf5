// The values of one graph's parameters, and their substitution for `$name`.
#pragma once

#include "graphs/spec/graph.hpp"

namespace avrflow {

class Settings {
 public:
  /// Appends to `errors` each parameter in `overrides` that is unknown, missing or mistyped.
  Settings(const GraphSpec& graph, const Value& overrides, std::vector<Error>& errors);

  /// Whether every parameter without a default was given.
  bool is_complete() const { return is_complete_; }

  /// Replaces each `$name` within the value; a leading `$$` is an escaped `$`.
  Value substitute_params(const Value& value) const;

  /// A node's entry with parameters substituted, and the overrides for that node merged in.
  Value resolve_node_params(const Value& node) const;

 private:
  bool is_complete_ = true;
  Value values_ = Value::map();
  Value node_overrides_ = Value::map();
};

/// The graph with `settings` written into it: as the defaults of its parameters, and into its
/// nodes.
Graph apply_settings(const Graph& graph, const Value& settings);

/// The inverse of substitution, for writing values into a graph file.
Value escape_dollar_signs(Value value);

}  // namespace avrflow
