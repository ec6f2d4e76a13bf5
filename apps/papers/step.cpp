#include <array>

#include "apps/papers/excerpt.hpp"
#include "graphs/tasks/detect/detect.hpp"

namespace avrflow::papers {
namespace {

constexpr std::array columns{"avr",         "missed",      "false_alarms", "multiples",
                             "displaced_1", "displaced_2", "displaced_3"};
constexpr std::array tuned_parameters{"scale", "level", "spacing"};
using ColumnValues = std::array<double, columns.size()>;

Value encode_columns(const ColumnValues& numbers) {
  Value map = Value::map();
  for (std::size_t i = 0; i < columns.size(); ++i)
    map.set_item(columns.at(i), encode(numbers.at(i)));
  return map;
}

/// The paper's table 1.
Value get_published_results() {
  return Value::map({
      {"nn_avr", encode_columns({.0226, .0174, .0016, .0005, .0076, .0008, .0002})},
      {"sarkar_boyer", encode_columns({.0228, .0183, .0014, .0002, .0075, .0006, .0002})},
      {"nn_sqe", encode_columns({.0232, .0179, .0017, .0007, .0066, .0006, .0002})},
      {"boie_cox", encode_columns({.0233, .0189, .0015, .0001, .0079, .0005, .0001})},
      {"petrou_kittler", encode_columns({.0235, .0186, .0015, .0001, .0088, .0007, .0002})},
      {"spacek", encode_columns({.0235, .0189, .0016, .0000, .0081, .0006, .0001})},
      {"shen_castan", encode_columns({.0241, .0191, .0015, .0011, .0061, .0005, .0002})},
  });
}

Value measure_detector(const Trial& trial, const Graph& detector) {
  const Counts c = trial.count_errors(detector);
  const auto compute_rate = [&](double amount) { return compute_ratio(amount, c.sample_count); };
  Value metrics = encode_columns(
      {compute_rate(c.compute_cost(trial.risk.costs)), compute_rate(c.misses),
       compute_rate(c.false_alarms), compute_rate(c.multiples),
       compute_rate(c.displaced_hit_counts[0]), compute_rate(c.displaced_hit_counts[1]),
       compute_rate(c.displaced_hit_counts[2])});
  for (const char* const parameter_name : tuned_parameters)
    if (const Value& value = detector->root["params"][parameter_name]["default"]; value.is_unquoted)
      metrics.set_item(parameter_name, value);
  return metrics;
}

Panel plot_detections(const Trial& trial, const Graph& detector) {
  const LabelledSignal& test = trial.get_test_signal();
  std::vector<float> detection_marks(test.signal.get_view().range.size());
  for (const Event& event :
       Detector(detector).detect(test.create_recording(), {.threads = 1}).events)
    detection_marks.at(event.sample) = -1;
  return plot_excerpt("Detections of " + trial.row + ", below the reference labels",
                      detection_marks, test.labels);
}

std::vector<std::string> format_result_row(const std::string& name, const Value& row) {
  std::vector<std::string> row_cells{name, format_mean(row, "avr", 4),
                                     row["avr_sd"] ? format_mean(row, "avr_sd", 4) : ""};
  for (const char* const column : std::span(columns).subspan(1))
    row_cells.push_back(format_mean(row, column, 4));
  for (const char* const parameter_name : tuned_parameters)
    row_cells.push_back(row[parameter_name] ? format_mean(row, parameter_name, 2) : "");
  return row_cells;
}

}  // namespace

ExperimentResult run_step_experiment(const ExperimentSetup& setup) {
  const std::vector<std::string> names = list_row_names(setup);
  std::vector<Panel> panels(3);
  ExperimentResult result;
  result.metrics = run_trials(setup, [&](const Trial& trial) {
    const Graph detector = trial.fit_detector();
    if (trial.seed_index == 0 && trial.row == names.front()) {
      const LabelledSignal& test = trial.get_test_signal();
      panels[0] = plot_excerpt("The signal, with reference labels as stems",
                               test.signal.get_view()[0], test.labels);
      panels[1] = plot_detections(trial, detector);
    }
    if (trial.seed_index == 0 && trial.row == names.back())
      panels[2] = plot_detections(trial, detector);
    return measure_detector(trial, detector);
  });
  result.figures = {{"step_outputs", render_figure(panels, 1, 170)}};

  const Value published_results = get_published_results();
  result.table = {{"", "AVR", "sd", "missed", "false", "multiple", "off 1", "off 2", "off 3",
                   "scale", "level", "spacing"}};
  for (Value& row : result.metrics.items) {
    result.table.push_back(format_result_row(row.key, row));
    if (!published_results[row.key]) continue;
    result.table.push_back(format_result_row("  the paper", published_results[row.key]));
    row.set_item("paper", published_results[row.key]);
  }
  result.caption = fmt::format("Steps, on test data: per sample, and the mean over {} seed(s).",
                               setup.seed_count);
  return result;
}

}  // namespace avrflow::papers
