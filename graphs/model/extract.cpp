#include "graphs/model/extract.hpp"

#include "graphs/plan/input.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/plan/upstream.hpp"

namespace avrflow {
namespace {

/// Traverses the graph upstream from a stream to its source, and serializes each node into `nodes`.
class FrontEndExtractor {
 public:
  /// The traversal stops at `first_stream`, if that is given.
  explicit FrontEndExtractor(const Plan& plan, std::optional<Wire> first_stream = {})
      : source(first_stream), plan_(plan) {}

  Value nodes = Value::map();
  std::optional<Wire> source;

  /// Adds the nodes that produce `wire`, and returns the stream's name in the extracted graph.
  std::string extract_stream(Wire wire) {
    const Stage& stage = plan_.stages[wire.node];
    const FlatNode& spec = *stage.spec;
    if (wire == source || is_source(spec)) {
      if (source && *source != wire)
        fail("a model takes one signal, but the front end depends on several source signals");
      source = wire;
      return "signal";
    }
    if (spec.type->training_only) return extract_stream(spec.in[wire.port]);
    if (!names_.contains(wire.node)) {
      Value in = Value::create_list();
      for (const Wire producer : spec.in) in.items.push_back(encode(extract_stream(producer)));
      names_[wire.node] =
          add_node(spec.name.substr(spec.name.rfind('/') + 1), spec.type->name,
                   in.items.size() == 1 ? in.items[0] : in, serialize_params(stage.node->params()));
    }
    return names_[wire.node] + (wire.port ? "." + spec.type->outputs[wire.port].name : "");
  }

  std::string add_node(std::string name, const std::string& use, const Value& in,
                       const Value& params) {
    while (nodes[name] || name == "signal") name += "_";
    nodes.set_item(name, Value::map({{"use", encode(use)}, {"in", in}}))
        .merge_items(escape_dollar_signs(params));
    return name;
  }

 private:
  /// A top-level input's resample node counts as a source too: the model's own input resamples.
  bool is_source(const FlatNode& spec) const {
    if (spec.in.empty()) return true;
    const FlatNode& producer = plan_.graph->nodes[spec.in[0].node];
    return spec.type == &get_input_node_type() ? spec.in[0].node == 0
                                               : producer.name == spec.name && is_source(producer);
  }

  const Plan& plan_;
  std::map<int, std::string> names_;
};

}  // namespace

Plan plan_model(const Model& model, Job& job, std::optional<double> rate) {
  const InputSpec& input = model.get_input();
  return {model.get_graph(), job,
          create_declared_source(model.get_graph(), rate ? rate : input.rate, input.channels)};
}

Graph extract_front_end(const Model& model) {
  Job job;
  const Plan plan = plan_model(model, job);
  FrontEndExtractor extractor(plan, model.get_signal());
  const std::string output =
      extractor.extract_stream(plan.graph->nodes[model.get_network_index()].in[0]);
  Value root = Value::map({{"inputs", Value::map({{"signal", Value::map()}})},
                           {"nodes", extractor.nodes},
                           {"outputs", Value::create_list({encode(output)})}});
  root.location = model.get_spec()->root.location;
  return std::make_shared<GraphSpec>(std::move(root));
}

Graph extract_model(const Plan& plan, const Stage& training, const TrainingResult& training_result,
                    InputSpec input) {
  FrontEndExtractor extractor(plan);
  const Wire network_input = training.spec->in[0];
  const std::string scores =
      extractor.add_node("network", training_result.network["use"].text,
                         encode(extractor.extract_stream(network_input)), training_result.network);
  const std::string events = extractor.add_node("events", training_result.decoder["use"].text,
                                                encode(scores), training_result.decoder);
  extractor.nodes.set_path(events + ".level", encode("$level"));
  const std::string features = extractor.extract_stream(find_features(*plan.graph, network_input));

  const StreamType& type = plan.get_stream_type(*extractor.source);
  input.channels = type.width();
  input.rate = type.clock.get_frame_rate();
  // Numeric channel names do not identify channels in a recording that has more of them.
  if (input.select.empty() && type.names[0] != "0") input.select = type.names;
  Value declaration = escape_dollar_signs(encode(input));
  std::erase_if(declaration.items, [](const Value& item) {
    return item.has_type(Value::Type::list) && item.items.empty();
  });
  const Value level = Value::map({{"default", training_result.decoder["level"]},
                                  {"about", encode("The score that an event must reach.")}});
  Value root = Value::map({
      {"about", encode("A trained detector. Run it with avrflow detect.")},
      {"format", encode(format_version)},
      {"inputs", Value::map({{"signal", declaration}})},
      {"params", Value::map({{"level", level}})},
      {"training", training_result.training},
      {"nodes", extractor.nodes},
      {"outputs", Value::map({{"events", encode(events)},
                              {"scores", encode(scores)},
                              {"features", encode(features)}})},
  });
  root.location.file = "<model>";
  return std::make_shared<GraphSpec>(std::move(root));
}

}  // namespace avrflow
