#include "nodes/catalogue.hpp"

namespace avrflow {

// Each NODE(name) is defined in name.cpp, as `NodeType name_node()`.
// clang-format off
#define AVRFLOW_NODES(NODE) \
  /* sources */ \
  NODE(generate) \
  NODE(read) \
  /* signal */ \
  NODE(select) \
  NODE(mend) \
  NODE(resample) \
  NODE(normalise) \
  NODE(decimate) \
  NODE(fir) \
  NODE(iir) \
  NODE(edge) \
  NODE(bands) \
  NODE(map) \
  NODE(combine) \
  NODE(window) \
  NODE(level) \
  /* network */ \
  NODE(network) \
  /* events */ \
  NODE(threshold) \
  NODE(find_intervals) \
  NODE(snap) \
  NODE(filter_events) \
  NODE(event_timeout) \
  NODE(merge) \
  NODE(gate) \
  NODE(check_events) \
  NODE(marks) \
  /* records */ \
  NODE(avr) \
  NODE(interval) \
  NODE(count_events) \
  NODE(measure_events) \
  NODE(epochs) \
  /* training */ \
  NODE(augment) \
  NODE(train) \
  /* sinks */ \
  NODE(write)
// clang-format on

#define AVRFLOW_DECLARE(name) NodeType name##_node();
#define AVRFLOW_CALL(name) name##_node(),

AVRFLOW_NODES(AVRFLOW_DECLARE)

namespace {

std::vector<NodeType>& get_node_types() {
  static std::vector<NodeType> node_types{AVRFLOW_NODES(AVRFLOW_CALL)};
  return node_types;
}

}  // namespace

const std::vector<NodeType>& get_catalogue() { return get_node_types(); }

const NodeType* find_node_type(std::string_view name) {
  const auto match = std::ranges::find(get_node_types(), name, &NodeType::name);
  return match == get_node_types().end() ? nullptr : &*match;
}

void register_node(NodeType type) {
  if (find_node_type(type.name)) fail("a node type named \"{}\" is already registered", type.name);
  get_node_types().push_back(std::move(type));
}

}  // namespace avrflow
