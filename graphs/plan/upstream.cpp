#include "graphs/plan/upstream.hpp"

namespace avrflow {

namespace {

/// Whether the node's output is its first input's events, filtered or moved.
bool forwards_events(const FlatNode& node) {
  if (node.in.empty()) return false;
  const Port& port = node.type->inputs[0];
  return std::ranges::count(port.kinds, Kind::events) > 0 && !(port.many && node.in.size() > 1) &&
         !node.type->derives_events;
}

}  // namespace

FlatGraph extract_upstream_graph(const FlatGraph& graph, Wire wire) {
  std::vector<bool> is_needed(graph.nodes.size());
  is_needed[0] = is_needed[wire.node] = true;
  for (int i = wire.node; i > 0; --i)
    if (is_needed[i])
      for (const Wire in : graph.nodes[i].in) is_needed[in.node] = true;

  FlatGraph subgraph{.inputs = graph.inputs, .source_types = graph.source_types};
  std::vector<int> new_indices(graph.nodes.size());
  for (int i = 0; i <= wire.node; ++i) {
    if (!is_needed[i]) continue;
    new_indices[i] = static_cast<int>(subgraph.nodes.size());
    for (Wire& in : subgraph.nodes.emplace_back(graph.nodes[i]).in) in.node = new_indices[in.node];
  }
  subgraph.outputs = {{graph.nodes[wire.node].name, {new_indices[wire.node], wire.port}}};
  return subgraph;
}

const FlatNode* find_first_node(const FlatGraph& graph, NodeRole role) {
  const auto node = std::ranges::find(graph.nodes, role, &FlatNode::get_role);
  return node == graph.nodes.end() ? nullptr : &*node;
}

Wire find_features(const FlatGraph& graph, Wire network_input) {
  const FlatNode& producer = graph.nodes[network_input.node];
  return producer.get_role() == NodeRole::network_input ? find_features(graph, producer.in[0])
                                                        : network_input;
}

std::vector<int> find_decoding_path(const FlatGraph& graph, Wire events) {
  std::vector<int> path{events.node};
  while (graph.nodes[path.front()].get_role() != NodeRole::decoder) {
    const FlatNode& node = graph.nodes[path.front()];
    if (!forwards_events(node)) return {};
    path.insert(path.begin(), node.in[0].node);
  }
  return path;
}

void add_decoder_output(FlatGraph& graph, Wire events, const std::string& name,
                        const Value& settings) {
  const std::vector<int> path = find_decoding_path(graph, events);
  for (const int index : path) {
    FlatNode node = graph.nodes[index];
    node.name = name + "/" + node.name;
    if (index == path[0])
      node.params.merge_items(settings);
    else
      node.in[0].node = static_cast<int>(graph.nodes.size()) - 1;
    graph.nodes.push_back(std::move(node));
  }
  graph.outputs.emplace_back(name, Wire{static_cast<int>(graph.nodes.size()) - 1, events.port});
}

}  // namespace avrflow
