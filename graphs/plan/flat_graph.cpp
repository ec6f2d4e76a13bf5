#include "graphs/plan/flat_graph.hpp"

namespace avrflow {

Error FlatNode::add_error_context(const Error& error) const {
  return Error(fmt::format("{}: {}{}", name, error.cause, used_from),
               error.place.file.empty() ? params.location : error.place, error.settings);
}

const InputSpec* FlatGraph::find_input(Kind kind) const {
  for (const auto& [name, spec] : inputs)
    if (spec.kind == kind) return &spec;
  return nullptr;
}

}  // namespace avrflow
