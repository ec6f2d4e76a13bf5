#include "graphs/plan/explain.hpp"

#include "graphs/plan/input.hpp"

namespace avrflow {

Explanation::Explanation(const Plan& plan) {
  const auto& nodes = plan.graph->nodes;
  std::vector<int> step_indices(nodes.size(), -1);
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    const FlatNode& node = nodes[i];
    const Stage& stage = plan.stages[i];
    // The expansion adds a node for each input of each graph, and one to resample it.
    const int producer = node.in.empty() ? 0 : node.in[0].node;
    const bool resamples = producer > 0 && nodes[producer].name == node.name;
    if (producer > 0 && stage.shape.passes && (resamples || node.type == &get_input_node_type())) {
      step_indices[i] = step_indices[producer];
      continue;
    }
    step_indices[i] = static_cast<int>(steps.size());
    Step& step = steps.emplace_back(
        Step{node.name + (resamples ? "/resample" : ""), node.type->name, {}, {}, stage.delay});
    for (const Wire wire : node.in)
      if (wire.node > 0) step.in.push_back(step_indices[wire.node]);
    if (!stage.shape.out.empty()) step.stream = stage.shape.out[0];
    if (!stage.shape.passes) step.cost = stage.shape.cost / stage.step.get_value();
    cost += step.cost;
    if (!rate && step.stream) rate = step.stream->clock.rate;
    if (!step.stream || plan.graph->outputs.empty()) delay = std::max(delay, step.delay);
  }
  for (const auto& [name, wire] : plan.graph->outputs) {
    outputs.emplace_back(name, step_indices[wire.node]);
    delay = std::max(delay, plan.stages[wire.node].delay);
  }
}

Value Explanation::build_summary() const {
  Value nodes = Value::create_list();
  for (const Step& step : steps) {
    std::vector<std::string> in;
    in.reserve(step.in.size());
    for (const int producer : step.in) in.push_back(steps[producer].name);
    const bool has_samples = step.stream && step.stream->has_samples();
    nodes.items.push_back(Value::map({
        {"name", encode(step.name)},
        {"use", encode(step.use)},
        {"in", encode(in)},
        {"kind", step.stream ? encode(step.stream->kind) : Value()},
        {"width", step.stream ? encode(step.stream->width()) : Value()},
        {"rate", has_samples ? encode(step.stream->clock.get_frame_rate()) : Value()},
        {"delay_samples", encode(step.delay)},
        {"multiply_adds", encode(step.cost)},
    }));
  }
  Value output_nodes = Value::map();
  for (const auto& [name, step] : outputs) output_nodes.set_item(name, encode(steps[step].name));
  return Value::map({{"rate", encode(rate)},
                     {"delay_samples", encode(delay)},
                     {"delay_s", rate ? encode(delay / *rate) : Value()},
                     {"multiply_adds", encode(cost)},
                     {"nodes", nodes},
                     {"outputs", output_nodes}});
}

}  // namespace avrflow
