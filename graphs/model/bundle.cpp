#include "graphs/model/model.hpp"
#include "graphs/plan/plan.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/spec/json.hpp"
#include "nodes/catalogue.hpp"

namespace avrflow {

namespace {

/// Ignores inline graphs, whose parameters are their own.
bool refers_to_param(const Value& value, const std::string& name) {
  if (value.key == "use" && value.has_type(Value::Type::map)) return false;
  return value.text == "$" + name || std::ranges::any_of(value.items, [&](const Value& item) {
           return refers_to_param(item, name);
         });
}

class Bundler {
 public:
  /// The `training` sections of the models so far, with only the defaults for scoring.
  std::map<std::string, Value> scoring_defaults;

  /// `graph` must expand without errors. `arguments` are those of the node that uses it.
  Value inline_graphs(const Graph& graph, const Value& arguments) {
    std::vector<Error> errors;
    const Settings settings(*graph, arguments, errors);
    Value nodes = graph->root["nodes"];
    for (Value& node : nodes.items) inline_graph(node, settings.resolve_node_params(node));
    Value root = graph->root;
    if (nodes) root.set_item("nodes", nodes);
    // A parameter that only chose a file would now be ignored.
    Value params = root["params"];
    std::erase_if(params.items, [&](const Value& param) {
      return refers_to_param(graph->root, param.key) && !refers_to_param(root, param.key);
    });
    root.set_item("params", params);
    std::erase_if(root.items,
                  [](const Value& item) { return item.key == "params" && item.items.empty(); });
    return root;
  }

 private:
  void inline_graph(Value& node, const Value& arguments) {
    const Value& use = arguments["use"];
    if (find_node_type(use.text)) return;
    const Graph graph =
        use.has_type(Value::Type::map) ? std::make_shared<GraphSpec>(use) : load_used_graph(use);
    if (graph->root["training"]["risk"]) add_scoring_defaults(Model(graph));
    Value root = inline_graphs(graph, arguments);
    std::erase_if(root.items, [](const Value& item) { return item.key == "training"; });
    std::erase_if(node.items, [&](const Value& item) {
      return graph->root["params"][item.key] && !root["params"][item.key];
    });
    node.set_item("use", root);
  }

  void add_scoring_defaults(const Model& model) {
    const RiskOptions risk = model.complete_risk_options({});
    Value training = Value::map({{"risk", encode(risk.get_costs())}});
    training.set_path("risk.tolerance", encode(risk.tolerance));
    if (const auto& classes = model.get_training().label_classes; !classes.empty())
      training.set_item("only", encode(classes));
    scoring_defaults[format_json(training)] = training;
  }
};

}  // namespace

Graph bundle(const Graph& graph, const Value& settings) {
  const Graph source = apply_settings(graph, settings);
  expand(source);
  Bundler bundler;
  Value root = bundler.inline_graphs(source, Value::map());
  if (!root["training"] && bundler.scoring_defaults.size() == 1)
    root.set_item("training", bundler.scoring_defaults.begin()->second);
  root.set_item("format", encode(format_version));
  // The overwrite guard recognises a model by this key, near the start of the file.
  if (!root["about"]) root.set_item("about", encode("A graph with all the graphs that it uses."));
  std::ranges::stable_sort(root.items, {}, [](const Value& item) {
    return std::pair(item.key != "about", item.key != "format");
  });
  Graph model = std::make_shared<GraphSpec>(std::move(root));
  const FlatGraph flat_graph = expand(model);
  Job job;
  const Plan plan(flat_graph, job, create_declared_source(flat_graph));
  return model;
}

}  // namespace avrflow
