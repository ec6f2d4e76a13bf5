#include <filesystem>

#include "graphs/plan/flat_graph.hpp"
#include "graphs/plan/input.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/plan/upstream.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/catalogue.hpp"
#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

using Ports = std::vector<std::pair<std::string, Wire>>;

/// The items of `value`. A scalar is treated as a list of one item.
std::vector<Value> list_items(const Value& value) {
  return value.has_type(Value::Type::scalar) ? std::vector{value} : value.items;
}

template <class Items, class Name>
std::vector<std::string> collect_names(const Items& items, Name get_name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(std::invoke(get_name, item));
  return names;
}

/// Adds the outputs of a model that the roles of the nodes from `first_node` on imply, unless
/// `outputs` has them.
void add_model_outputs(const FlatGraph& graph, int first_node, Ports& outputs) {
  const auto add_output = [&](const std::string& name, Wire wire) {
    const auto declared = std::ranges::find(outputs, name, &Ports::value_type::first);
    return declared == outputs.end() ? outputs.emplace_back(name, wire).second : declared->second;
  };
  const Wire first_output = outputs[0].second;
  const auto& kinds = graph.nodes[first_output.node].type->outputs[first_output.port].kinds;
  if (std::ranges::count(kinds, Kind::events) > 0) add_output("events", first_output);
  const auto nodes = std::span(graph.nodes).subspan(first_node);
  if (std::ranges::count(nodes, NodeRole::network, &FlatNode::get_role) == 1)
    add_output("scores", {first_node + static_cast<int>(std::ranges::find(nodes, NodeRole::network,
                                                                          &FlatNode::get_role) -
                                                        nodes.begin())});
  else if (const auto path = find_decoding_path(graph, first_output);
           !path.empty() && path[0] >= first_node)
    add_output("scores", graph.nodes[path[0]].in[0]);
  const auto scores = std::ranges::find(outputs, "scores", &Ports::value_type::first);
  if (scores != outputs.end() && graph.nodes[scores->second.node].get_role() == NodeRole::network)
    add_output("features", find_features(graph, graph.nodes[scores->second.node].in[0]));
}

/// The state shared by all scopes during the expansion of one top-level graph.
struct Expansion {
  const Arguments& arguments;
  FlatGraph flat;
  std::vector<Error> errors;
  std::map<std::string, Graph> loaded_graphs;
  int entry_count = 0;
  int port_count = 2;  ///< Of the recording.
};

/// One instantiation of a graph file.
class Scope {
 public:
  /// `parent_node` is the node that instantiates `graph`; its params override the graph's defaults.
  Scope(Expansion& expansion, Graph graph, const FlatNode& parent_node, const Scope* parent,
        bool is_untrusted)
      : expansion_(expansion),
        graph_(std::move(graph)),
        parent_(parent),
        is_untrusted_(is_untrusted || graph_->is_model()),
        settings_(*graph_, parent_node.params, settings_errors_) {
    if (parent) {
      prefix_ = parent_node.name + "/";
      used_from_ = fmt::format("\n  used from {}:{}{}", parent_node.params.location.file,
                               parent_node.params.location.line, parent_node.used_from);
      depth_ = parent->depth_ + 1;
    }
    for (const Error& error : settings_errors_) report_error(parent_node, error);
  }

  /// Connects the inputs, to `in` or else to the recording, and returns the outputs.
  Ports expand_graph(const std::vector<Wire>& in) {
    if (!settings_.is_complete()) return {};  // Avoids follow-on errors from a missing parameter.
    const int first_node = static_cast<int>(expansion_.flat.nodes.size());
    const auto& inputs = graph_->root["inputs"].items;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      run_collecting_errors(
          inputs[i], [&](FlatNode& node) { add_input(node, inputs[i], parent_ ? in[i] : Wire{}); });
    for (const Value& node : graph_->root["nodes"].items) expand_node(node);
    Ports outputs;
    for (const Value& output : list_items(graph_->root["outputs"]))
      run_collecting_errors(output, [&](FlatNode& node) {
        node.name = prefix_ + "outputs";
        const bool is_named = graph_->root["outputs"].has_type(Value::Type::map);
        outputs.emplace_back(is_named ? output.key : output.text, Wire{});
        outputs.back().second = resolve_stream(settings_.substitute_params(output));
      });
    if (!parent_ || outputs.empty() || !expansion_.errors.empty()) return outputs;
    add_model_outputs(expansion_.flat, first_node, outputs);
    for (const auto& [name, wire] : outputs) expansion_.flat.nested_outputs[prefix_ + name] = wire;
    return outputs;
  }

 private:
  void report_error(const FlatNode& node, const Error& error) {
    const bool from_caller = node.name.empty() || error.place.file.empty();
    expansion_.errors.push_back(from_caller ? error : node.add_error_context(error));
  }

  /// Runs `action` on a new node for `entry`. Records any error, so that expansion can continue.
  void run_collecting_errors(const Value& entry, const std::function<void(FlatNode&)>& action) {
    FlatNode node{.name = prefix_ + entry.key, .used_from = used_from_};
    node.params.location = entry.location;
    try {
      action(node);
    } catch (const Error& error) {
      expansion_.errors.push_back(node.add_error_context(error));
    }
  }

  void add_input(FlatNode& node, const Value& entry, Wire producer) {
    ports_[entry.key] = {{entry.key, Wire{}}};
    node.params = settings_.substitute_params(entry);
    const auto spec = decode_as<InputSpec>(node.params);
    if (!parent_) {
      // The first input of each kind has a fixed port, and the others follow.
      const int port = spec.kind == Kind::signal ? 0 : 1;
      producer = {0, expansion_.flat.find_input(spec.kind) ? expansion_.port_count++ : port};
      expansion_.flat.inputs.emplace_back(entry.key, spec);
    }
    node.type = &get_input_node_type();
    node.in = {producer};
    producer = append_node(node);
    if (spec.rate && spec.kind == Kind::signal) {
      node.type = find_node_type("resample");
      node.params.items = {node.params["rate"]};
      node.in = {producer};
      producer = append_node(node);
    }
    ports_[entry.key] = {{entry.key, producer}};
  }

  Wire append_node(const FlatNode& node) {
    expansion_.flat.nodes.push_back(node);
    return {static_cast<int>(expansion_.flat.nodes.size()) - 1, 0};
  }

  /// Expands a node after its producers. A node that fails to expand has no ports.
  void expand_node(const Value& entry) {
    if (ports_.contains(entry.key) || expansion_.entry_count > limits::max_graph_nodes) return;
    visiting_.push_back(entry.key);
    Ports ports;
    run_collecting_errors(entry, [&](FlatNode& node) {
      if (++expansion_.entry_count > limits::max_graph_nodes)
        fail("the expanded graph exceeds the limit of {} nodes", limits::max_graph_nodes);
      if (!entry["use"])
        fail("missing key \"use\"; expected a node such as {{use: normalise, in: signal}}");
      node.params = settings_.resolve_node_params(entry);
      const Value use = node.params["use"];
      const Value in = node.params["in"];
      std::erase_if(node.params.items, [](auto& v) { return v.key == "use" || v.key == "in"; });
      const std::string& use_text = entry["use"].text;
      const auto graph_argument =
          expansion_.arguments.graphs.find(use_text.substr(use_text.empty() ? 0 : 1));
      if (!parent_ && use_text.starts_with('$') &&
          graph_argument != expansion_.arguments.graphs.end())
        ports = add_graph(node, graph_argument->second, in, true);
      else if (use.has_type(Value::Type::map))
        ports = add_graph(node, std::make_shared<GraphSpec>(use), in, use_text.starts_with('$'));
      else if ((node.type = find_node_type(decode_as<std::string>(use))))
        ports = add_node(node, in);
      else
        ports = add_graph(node, load_subgraph(use), in, use_text.starts_with('$'));
    });
    visiting_.pop_back();
    ports_[entry.key] = std::move(ports);
  }

  Ports add_node(FlatNode& node, const Value& in) {
    const NodeType& type = *node.type;
    const auto instance = type.make();
    const Params params = instance->params();
    for (const Error& error : assign_params(params, node.params, type.name))
      report_error(node, error);
    const bool uses_files = std::ranges::any_of(params, [&](const Param& param) {
      return param.type == Param::Type::path && node.params[param.name];
    });
    if (is_untrusted_ && (uses_files || type.inputs.empty() || type.outputs.empty()))
      fail("node type \"{}\" is not allowed here: a model cannot have sources, sinks or file paths",
           type.name);

    if (type.inputs.size() == 1 && type.inputs[0].many) {
      for (const Value& item : list_items(in)) node.in.push_back(resolve_stream(item));
      if (node.in.empty()) fail("{} needs \"in\": a list of streams", type.name);
    } else {
      node.in = connect_inputs(collect_names(type.inputs, &Port::name), in, type.name);
    }
    const int node_index = append_node(node).node;
    Ports ports;
    for (const Port& port : type.outputs)
      ports.emplace_back(port.name, Wire{node_index, static_cast<int>(ports.size())});
    if (ports.empty()) ports.emplace_back("", Wire{node_index, -1});
    return ports;
  }

  Ports add_graph(FlatNode& node, const Graph& graph, const Value& in, bool is_untrusted) {
    for (const Scope* scope = this; scope; scope = scope->parent_)
      if (scope->graph_ == graph) fail("{} uses itself", graph->get_file());
    if (depth_ >= limits::max_nesting_depth)
      fail("subgraph nesting depth exceeds the limit of {}", limits::max_nesting_depth);
    const auto wires = connect_inputs(graph->root["inputs"].get_keys(), in, graph->get_file());
    const std::size_t previous_error_count = expansion_.errors.size();
    Ports ports =
        Scope(expansion_, graph, node, this, is_untrusted_ || is_untrusted).expand_graph(wires);
    if (ports.empty() && previous_error_count == expansion_.errors.size())
      ports.emplace_back("", Wire{0, -1});
    return ports;
  }

  Graph load_subgraph(const Value& use) {
    const std::string path = decode_as<Path>(use).name;
    const bool is_file = is_graph_path(use.text);
    Graph& graph =
        expansion_.loaded_graphs[is_file ? std::filesystem::path(path).lexically_normal().string()
                                         : use.text];
    if (is_file && is_untrusted_)
      fail(use.location,
           "a model cannot use another graph file: {}; avrflow bundle makes a model that contains "
           "it",
           path);
    if (std::error_code status_error; is_file && !std::filesystem::exists(path, status_error))
      fail(use.location, "graph file {} does not exist", path);
    if (!graph) graph = load_used_graph(use);
    if (graph) return graph;
    std::vector<std::string> choices = collect_names(get_catalogue(), &NodeType::name);
    for (const std::string& name : list_shipped_graph_names()) choices.push_back(name);
    fail(use.location, "there is no node or shipped graph \"{:.60}\"{}", use.text,
         format_suggestion(use.text, choices));
  }

  /// `in` is a map from ports to producers, or the producers in the order of the ports.
  std::vector<Wire> connect_inputs(const std::vector<std::string>& ports, const Value& in,
                                   const std::string& owner) {
    const bool is_named = in.has_type(Value::Type::map);
    const std::vector<Value> producers = list_items(in);
    for (const Value& item : producers)
      if (is_named && std::ranges::find(ports, item.key) == ports.end())
        fail(item.key_location, "{} has no input \"{:.60}\"{}", owner, item.key,
             format_suggestion(item.key, ports));
    if (producers.size() != ports.size())
      fail(in.location, "\"in\" has {} stream{}, but {} expects {}", producers.size(),
           producers.size() == 1 ? "" : "s", owner,
           ports.empty() ? "none" : "one for each of: " + join_names(ports));
    std::vector<Wire> wires;
    for (std::size_t i = 0; i < ports.size(); ++i)
      wires.push_back(resolve_stream(is_named ? in[ports[i]] : producers[i]));
    return wires;
  }

  /// `reference` is "node" or "node.port".
  Wire resolve_stream(const Value& reference) {
    const auto text = decode_as<std::string>(reference);
    const std::string name = text.substr(0, text.find('.'));
    const Value& entry = graph_->root["nodes"][name];
    if (std::ranges::find(visiting_, name) != visiting_.end())
      fail(reference.location, "the nodes form a cycle: {}, {}", join_names(visiting_), name);
    if (!ports_.contains(name) && entry.key.empty()) {
      std::vector<std::string> known = graph_->root["inputs"].get_keys();
      for (const std::string& node : graph_->root["nodes"].get_keys()) known.push_back(node);
      fail(reference.location, "there is no node or input \"{:.60}\"{}", name,
           format_suggestion(name, known));
    }
    if (!ports_.contains(name)) expand_node(entry);
    const Ports& ports = ports_[name];
    if (ports.empty()) return {};  // Its own error has been reported.
    if (ports[0].second.port < 0) fail(reference.location, "\"{}\" has no output", name);
    if (name == text) return ports[0].second;
    const std::string port = text.substr(name.size() + 1);
    for (const auto& [known, wire] : ports)
      if (known == port) return wire;
    fail(reference.location, "\"{}\" has no output \"{:.60}\"{}", name, port,
         format_suggestion(port, collect_names(ports, &Ports::value_type::first)));
  }

  Expansion& expansion_;
  Graph graph_;
  const Scope* parent_;
  bool is_untrusted_;  ///< An untrusted graph may not access files.
  std::vector<Error> settings_errors_;
  Settings settings_;
  std::string prefix_;
  std::string used_from_;
  int depth_ = 0;
  std::map<std::string, Ports> ports_;
  std::vector<std::string> visiting_;
};

void keep_only_output(Ports& outputs, const std::string& name) {
  const auto names = collect_names(outputs, &Ports::value_type::first);
  std::erase_if(outputs, [&](const auto& output) { return output.first != name; });
  if (outputs.empty())
    fail<UsageError>("the graph has no output \"{:.60}\"{}", name, format_suggestion(name, names));
}

}  // namespace

FlatGraph expand(const Graph& graph, const Arguments& arguments) {
  Expansion expansion{arguments};
  expansion.flat.nodes.push_back({.name = "recording"});
  FlatNode caller{.params = arguments.settings};
  for (const auto& [name, given] : arguments.graphs)
    caller.params.set_item(name, encode(given->get_file()));
  expansion.flat.outputs = Scope(expansion, graph, caller, nullptr, false).expand_graph({});
  throw_if_errors(expansion.errors);
  if (!arguments.output.empty())
    keep_only_output(expansion.flat.outputs, arguments.output);
  else if (graph->is_model() && graph->root["outputs"].get_keys() ==
                                    std::vector<std::string>{"events", "scores", "features"})
    expansion.flat.outputs.resize(1);
  return std::move(expansion.flat);
}

}  // namespace avrflow
