#include "graphs/tasks/tune/tune.hpp"

#include "graphs/model/channels.hpp"
#include "graphs/plan/plan.hpp"
#include "graphs/plan/upstream.hpp"
#include "graphs/run/run.hpp"
#include "graphs/tasks/tune/tunable_parameters.hpp"
#include "nodes/catalogue.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {
namespace {

/// Limits the graph's complexity relative to the initial point. With no detections every filter
/// width has the same risk, so the search would otherwise try them all.
constexpr double max_complexity_ratio = 32;

Wire find_event_output(const FlatGraph& graph, const SourceLocation& location) {
  for (const auto& [name, wire] : graph.outputs) {
    const FlatNode& node = graph.nodes[wire.node];
    if (node.get_role() == NodeRole::scorer) return node.in[0];
    if (node.type->outputs[wire.port].kinds == std::vector{Kind::events}) return wire;
  }
  fail(location, "a graph to tune must output events, for example from a threshold node");
}

class Tuner {
 public:
  Tuner(const Graph& graph, std::span<Recording> recordings, const TuningOptions& tuning,
        const RunOptions& options)
      : graph_(graph), recordings_(recordings), tuning_(tuning), options_(options) {
    result_.costs = tuning.risk.get_costs();
    for (const TunableParameter& tunable : find_tunable_parameters(*graph, tuning.vary))
      (tunable.choices.empty() ? numeric_parameters_ : categorical_parameters_).push_back(tunable);
    for (const TunableParameter& tunable : numeric_parameters_) start_.push_back(tunable.start);
    for (Recording& recording : recordings)
      if (recording.is_live())
        fail(SourceLocation{recording.get_path()},
             "tuning reads the recording repeatedly, so it must be a file");
  }

  TuningResult run_search() {
    // Enumerates all combinations of choices; the last index varies fastest.
    for (choice_indices_.assign(categorical_parameters_.size(), 0);;) {
      search_numeric_parameters();
      std::size_t i = choice_indices_.size();
      while (i > 0 && ++choice_indices_[i - 1] == categorical_parameters_[i - 1].choices.size())
        choice_indices_[--i] = 0;
      if (i == 0) return result_;
    }
  }

 private:
  /// An error at `start_` propagates to the caller. At any other point it marks the point
  /// infeasible.
  void search_numeric_parameters() {
    const FlatGraph initial_graph = build_scoring_graph(apply_point(start_).first);
    choose_channels(initial_graph, recordings_);
    const double max_complexity = max_complexity_ratio * (estimate_complexity(initial_graph) + 32);
    evaluate_risk(start_);
    std::vector<SearchAxis> axes;
    for (const TunableParameter& tunable : numeric_parameters_) {
      Point fractional_point = start_;
      fractional_point[axes.size()] = std::floor(tunable.start) + 0.5;
      axes.push_back(tunable.axis);
      axes.back().is_integer = !tunable.in_seconds && tunable.start == std::floor(tunable.start) &&
                               std::isinf(estimate_point_complexity(fractional_point));
    }
    const auto compute_feasible_risk = [&](const Point& point) {
      return estimate_point_complexity(point) <= max_complexity ? evaluate_risk(point) : INFINITY;
    };
    const Point best = minimise_objective(compute_feasible_risk, axes, start_);
    const auto [graph, values] = apply_point(best);
    const Counts counts = count_errors(graph);
    if (result_.graph &&
        counts.compute_cost(result_.costs) >= result_.after.counts.compute_cost(result_.costs))
      return;
    result_.graph = graph;
    result_.after = {values, counts};
  }

  /// Returns the graph with the values of `point` and `choice_indices_`, and a map of those values.
  std::pair<Graph, Value> apply_point(const Point& point) const {
    Value root = graph_->root;
    Value values = Value::map();
    const auto set_parameter = [&](const TunableParameter& tunable, const Value& value) {
      tunable.set_value(root, values.set_item(tunable.get_label(), value));
    };
    for (std::size_t i = 0; i < categorical_parameters_.size(); ++i)
      set_parameter(categorical_parameters_[i],
                    categorical_parameters_[i].choices[choice_indices_[i]]);
    for (std::size_t i = 0; i < numeric_parameters_.size(); ++i)
      set_parameter(numeric_parameters_[i], numeric_parameters_[i].encode_value(point[i]));
    return {std::make_shared<GraphSpec>(std::move(root)), values};
  }

  /// Returns the nodes upstream of the events, which excludes sinks, followed by an avr node.
  FlatGraph build_scoring_graph(const Graph& graph) const {
    const SourceLocation& location = graph->root.location;
    const FlatGraph full_graph = expand(graph);
    if (!full_graph.find_input(Kind::signal))
      fail(location, "a graph to tune must have a signal input");
    FlatGraph subgraph =
        extract_upstream_graph(full_graph, find_event_output(full_graph, location));
    if (find_first_node(subgraph, NodeRole::trainer))
      fail(location, "cannot tune a graph with a train node; tune the model that it saves");
    FlatNode scorer{"risk",
                    find_node_type("avr"),
                    tuning_.risk.encode_scorer_params(),
                    {subgraph.outputs[0].second, {0, 1}}};
    subgraph.outputs[0].second = {static_cast<int>(subgraph.nodes.size()), 0};
    subgraph.nodes.push_back(scorer);
    if (!subgraph.find_input(Kind::events))
      subgraph.inputs.emplace_back("labels", InputSpec{Kind::events});
    return subgraph;
  }

  /// Estimates the computation plus memory per sample. Throws if `graph` cannot be planned.
  double estimate_complexity(const FlatGraph& graph) const {
    Job job;
    const Plan plan(graph, job, create_recording_source(graph, recordings_[0]));
    double total = 0;
    for (const Stage& stage : plan.stages)
      total += (stage.shape.cost + stage.shape.before + stage.shape.after) / stage.step.get_value();
    return total;
  }

  double estimate_point_complexity(const Point& point) const {
    try {
      return estimate_complexity(build_scoring_graph(apply_point(point).first));
    } catch (const Error&) {
      return INFINITY;
    }
  }

  Counts count_errors(const Graph& graph) const {
    Collector rows;
    run(build_scoring_graph(graph), recordings_, {&rows}, options_);
    throw_if_cancelled();
    Counts total;
    for (const Collected& row : rows.streams)
      total += Counts::parse_row(std::span(row.records).subspan(1));
    if (total.get_label_count() == 0) fail("cannot tune: no label lies inside the recordings");
    return total;
  }

  double evaluate_risk(const Point& point) {
    const auto [graph, values] = apply_point(point);
    const Counts counts = count_errors(graph);
    if (result_.trial_count++ == 0) result_.before = {values, counts};
    return counts.compute_cost(result_.costs);
  }

  Graph graph_;
  std::span<Recording> recordings_;
  const TuningOptions& tuning_;
  const RunOptions& options_;
  std::vector<TunableParameter> numeric_parameters_;
  std::vector<TunableParameter> categorical_parameters_;
  Point start_;
  std::vector<std::size_t> choice_indices_;  ///< The current choice of each categorical parameter.
  TuningResult result_;
};

}  // namespace

TuningResult tune_graph(const Graph& graph, std::span<Recording> recordings,
                        const TuningOptions& tuning, const RunOptions& options) {
  if (recordings.empty()) throw UsageError("tuning needs at least one recording");
  const CallScope call;
  TuningOptions completed_options = tuning;
  if (graph->is_model()) {
    const Model model(graph);
    model.configure_recordings(recordings);
    completed_options.risk = model.complete_risk_options(tuning.risk);
  }
  return Tuner(graph, recordings, completed_options, options).run_search();
}

}  // namespace avrflow
