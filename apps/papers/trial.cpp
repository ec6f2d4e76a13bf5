#include "apps/papers/trial.hpp"

#include "graphs/model/model.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/plan/upstream.hpp"
#include "graphs/run/thread_pool.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/detect/detect.hpp"
#include "graphs/tasks/score/score.hpp"
#include "graphs/tasks/tune/tunable_parameters.hpp"
#include "graphs/tasks/tune/tune.hpp"
#include "nodes/catalogue.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow::papers {
namespace {

constexpr Index test_seed_offset = Index{1} << 40;

/// Each trial uses one thread, because the trials run in parallel.
RunOptions create_single_thread_options() { return {.threads = 1}; }

}  // namespace

LabelledSignal::LabelledSignal(const Value& generator) {
  Collector signal_collector;
  Collector label_collector;
  run(expand(find_shipped_graph("generate"), {Value::map({{"made", generator}})}), {},
      {&signal_collector, &label_collector}, create_single_thread_options());
  const std::vector<float>& x = signal_collector.streams.at(0).channels.at(0);
  std::ranges::copy(x, signal.reset_range(1, {0, std::ssize(x)}).data);
  const Collected& events = label_collector.streams.at(0);
  labels = {events.type.names, events.events, {}, events.type.clock.rate};
}

Recording LabelledSignal::create_recording() const {
  Recording result(signal.get_view(), labels.rate);
  result.set_labels(labels);
  return result;
}

Trial::Trial(const ExperimentSetup& setup, std::string row_name, int trial_seed_index)
    : row(std::move(row_name)), seed_index(trial_seed_index) {
  Value overrides = setup.settings;
  overrides.set_item("seed", encode(setup.seed + seed_index));
  const FlatGraph full_graph = expand(setup.graph, {overrides});
  const auto output = std::ranges::find(full_graph.outputs, row,
                                        [](auto& named_output) { return named_output.first; });
  graph_ = extract_upstream_graph(full_graph, output->second);

  const Value& root = setup.graph->root;
  std::vector<Error> ignored_errors;
  const Settings settings(*setup.graph, overrides, ignored_errors);
  const auto get_parameter = [&](const std::string& name) {
    if (!root["params"][name])
      fail(root.location, "an experiment needs the parameter \"{}\"", name);
    return settings.substitute_params(encode("$" + name));
  };
  decode(get_parameter("risk"), risk);
  node_entry_ = settings.resolve_node_params(root["nodes"][row]);

  const auto source = std::ranges::find(graph_.nodes, find_node_type("generate"), &FlatNode::type);
  if (source == graph_.nodes.end())
    fail(root.location, "the row \"{}\" must have a generate node upstream", row);
  generator_ = source->params;
  Value test_generator = generator_;
  test_generator.set_item("length", get_parameter("test_length"));
  test_generator.set_item("seed", encode(setup.seed + seed_index + test_seed_offset));
  test_signal_.emplace(test_generator);
}

Graph Trial::fit_detector(const std::function<void(const Graph&)>& on_pass) const {
  if (find_first_node(graph_, NodeRole::trainer)) {
    RunOptions options = create_single_thread_options();
    if (on_pass) options.on_pass = [&](const auto& model) { on_pass(model()); };
    return run(graph_, {}, {}, options).at(0);
  }
  if (!node_entry_["use"] || find_node_type(node_entry_["use"].text))
    fail(node_entry_.location, "the row \"{}\" must be a train node or use a tunable graph", row);
  const Graph shipped = find_shipped_graph(node_entry_["use"].text);
  const Graph detector_graph =
      shipped ? shipped : load_graph(decode_as<Path>(node_entry_["use"]).name);
  Value settings = node_entry_;
  std::erase_if(settings.items, [](const Value& v) { return v.key == "use" || v.key == "in"; });
  const LabelledSignal data(generator_);
  Recording recording = data.create_recording();
  return tune_graph(apply_settings(detector_graph, settings), {&recording, 1},
                    {{risk.tolerance, risk.costs}}, create_single_thread_options())
      .graph;
}

Counts Trial::count_errors(const Graph& detector, const Value& settings) const {
  Recording recording = test_signal_->create_recording();
  return score(Model(detector, settings), {&recording, 1}, {risk.tolerance, risk.costs},
               create_single_thread_options())
      .total;
}

std::vector<float> Trial::compute_scores(const Graph& model) const {
  return Detector(model)
      .detect(test_signal_->create_recording(), create_single_thread_options(), ModelOutput::scores)
      .channels.at(0);
}

std::vector<std::string> list_row_names(const ExperimentSetup& setup) {
  std::vector<std::string> names;
  for (const auto& [name, wire] : expand(setup.graph, {setup.settings}).outputs)
    names.push_back(name);
  if (names.empty())
    fail(setup.graph->root.location,
         "the experiment has no outputs; expected one output per table row");
  return names;
}

Value run_trials(const ExperimentSetup& setup,
                 const std::function<Value(const Trial&)>& measure_trial) {
  const std::vector<std::string> names = list_row_names(setup);
  std::vector metrics(names.size(), std::vector<Value>(setup.seed_count));
  ThreadPool(setup.thread_count)
      .run_parallel_for(static_cast<int>(names.size()) * setup.seed_count, [&](int i) {
        const int row = i / setup.seed_count;
        const int seed_index = i % setup.seed_count;
        metrics[row][seed_index] = measure_trial(Trial(setup, names[row], seed_index));
        throw_if_cancelled();
      });
  Value table = Value::map();
  for (std::size_t row = 0; row < names.size(); ++row)
    table.set_item(names[row], summarise_metrics(metrics[row]));
  return table;
}

Value summarise_metrics(const std::vector<Value>& metrics) {
  Value summary = Value::map();
  const auto trial_count = static_cast<double>(metrics.size());
  for (const std::string& name : metrics.at(0).get_keys()) {
    const auto get_metric = [&](const Value& trial_metrics) {
      return trial_metrics[name] ? decode_as<double>(trial_metrics[name]) : NAN;
    };
    double sum = 0;
    for (const Value& trial_metrics : metrics) sum += get_metric(trial_metrics);
    double squared_deviation_sum = 0;
    for (const Value& trial_metrics : metrics)
      squared_deviation_sum += std::pow(get_metric(trial_metrics) - sum / trial_count, 2);
    summary.set_item(name, encode(sum / trial_count));
    summary.set_item(name + "_sd", encode(std::sqrt(squared_deviation_sum / (trial_count - 1))));
  }
  return summary;
}

std::string format_mean(const Value& summary, const std::string& name, int decimal_count) {
  return summary[name] ? fmt::format("{:.{}f}", decode_as<double>(summary[name]), decimal_count)
                       : "-";
}

std::string format_mean_with_sd(const Value& summary, const std::string& name, int decimal_count) {
  const std::string sd = name + "_sd";
  return format_mean(summary, name, decimal_count) +
         (summary[sd] ? " ± " + format_mean(summary, sd, decimal_count) : "");
}

}  // namespace avrflow::papers
