#include "graphs/model/model.hpp"

#include "graphs/model/channels.hpp"
#include "graphs/model/extract.hpp"
#include "graphs/plan/input.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/plan/upstream.hpp"
#include "nodes/math/risk/scorer.hpp"

namespace avrflow {

namespace {

/// The prefix of the model's names in the shipped graphs that use it.
const std::string node_prefix = "detector/";

}  // namespace

Params RiskOptions::params() {
  return {param("tolerance", tolerance,
                "The maximum distance of a hit from its label; by default, as in training.")
              .require_integer_samples(),
          param("cost", costs, "The costs in the average risk; by default, as in training."),
          param("overlap", overlap,
                "For intervals, the minimum intersection over union of a hit; by default 0.5.")
              .between(0.001, 1)};
}

Duration RiskOptions::get_tolerance() const {
  if (!tolerance && !overlap)
    fail<UsageError>("scoring needs {}, such as 150ms or 3", Setting{"tolerance"});
  return tolerance.value_or(Duration{});
}

void RiskOptions::resolve_overlap(bool has_intervals) {
  if (overlap && !has_intervals)
    fail<UsageError>("{} applies only to intervals: those of a model, or others with {}",
                     Setting{"overlap"}, Setting{"intervals"});
  if (has_intervals && !overlap) overlap = ScoringRule::default_overlap;
}

Value RiskOptions::encode_scorer_params() const {
  Value scorer = encode(get_costs());
  scorer.set_item("tolerance", encode(get_tolerance()));
  if (overlap) scorer.set_item("overlap", encode(overlap));
  return scorer;
}

Model::Model(const Graph& graph, const Value& settings)
    : spec_(apply_settings(graph, settings)),
      training_(TrainingMetadata::parse_section(spec_->root["training"])) {
  const Value& inputs = spec_->root["inputs"];
  if (inputs.items.size() != 1 || !spec_->root["outputs"])
    fail(spec_->root.location,
         "a model must have one signal input and an events output, but this graph has {} "
         "input{}{}; use avrflow run for it",
         inputs.items.size(), inputs.items.size() == 1 ? "" : "s",
         spec_->root["outputs"] ? "" : " and no outputs");
  graph_ = embed_in_graph("detect");
  // The input's node and the one that resamples it share the name.
  for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
    const FlatNode& node = graph_.nodes[i];
    if (node.name != node_prefix + inputs.items[0].key) continue;
    signal_ = {i, 0};
    if (node.type == &get_input_node_type()) input_ = infer_input_spec(graph_, i);
  }
  // Planning parses the weights, so it is skipped where no node could give intervals.
  if (std::ranges::none_of(graph_.nodes, [](const FlatNode& node) {
        return node.get_role() == NodeRole::decoder && node.type->handles_intervals;
      }))
    return;
  Job job;
  has_intervals_ =
      plan_model(*this, job).get_stream_type(get_output(ModelOutput::events)).has_intervals;
}

std::vector<std::string> Model::classes() const {
  Job job;
  return plan_model(*this, job).get_stream_type(get_output(ModelOutput::events)).names;
}

double Model::get_delay(std::optional<double> rate) const {
  Job job;
  return plan_model(*this, job, rate).stages[get_output(ModelOutput::events).node].delay;
}

Wire Model::get_output(ModelOutput output) const {
  if (output == ModelOutput::events) return graph_.outputs.at(0).second;
  const auto stream = graph_.nested_outputs.find(node_prefix + encode(output).text);
  if (stream != graph_.nested_outputs.end()) return stream->second;
  if (output == ModelOutput::features) get_network_index();  // Throws, with the cause.
  fail(spec_->root.location,
       "the graph has no {0}; declare them, as in outputs: {{events: A, {0}: B}}",
       encode(output).text);
}

int Model::get_network_index() const {
  const auto network_count =
      std::ranges::count(graph_.nodes, NodeRole::network, &FlatNode::get_role);
  const int index = network_count > 0 ? get_output(ModelOutput::scores).node : 0;
  if (graph_.nodes[index].get_role() != NodeRole::network)
    fail(spec_->root.location,
         "expected a model whose scores come from one network; its network node count is {}",
         network_count);
  return index;
}

std::vector<int> Model::get_decoding_path() const {
  return find_decoding_path(graph_, get_output(ModelOutput::events));
}

std::vector<double> Model::get_thresholds() const {
  const std::vector<int> path = get_decoding_path();
  if (path.empty()) return {};
  const FlatNode& decoder = graph_.nodes[path[0]];
  const auto node = decoder.type->make();
  throw_if_errors(assign_params(node->params(), decoder.params, decoder.name));
  return decode_as<std::vector<double>>(serialize_params(node->params())["level"]);
}

RiskOptions Model::complete_risk_options(RiskOptions options) const {
  options.resolve_overlap(has_intervals_);
  if (!options.costs) options.costs = training_.costs;
  if (options.tolerance || !training_.tolerance) return options;
  // Convert to seconds if the model's rate is known, so that the tolerance is valid at any rate.
  const auto [amount, in_seconds] = *training_.tolerance;
  options.tolerance = in_seconds    ? Duration{amount, true}
                      : input_.rate ? Duration{amount / *input_.rate, true}
                                    : Duration{std::floor(amount)};
  return options;
}

void Model::configure_recordings(std::span<Recording> recordings) const {
  choose_channels(input_, recordings);
  for (Recording& recording : recordings) {
    recording.set_default_classes(training_.label_classes);
    if (has_intervals_) recording.enable_intervals();
  }
}

FlatGraph Model::embed_in_graph(const std::string& name, Value settings) const {
  return expand(find_shipped_graph(name), {std::move(settings), {{"model", spec_}}});
}

}  // namespace avrflow
