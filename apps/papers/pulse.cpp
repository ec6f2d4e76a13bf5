#include "apps/papers/excerpt.hpp"

namespace avrflow::papers {
namespace {

/// The paper reports this experiment only as curves and text, without numbers.
std::string get_published_result(const std::string& row) {
  if (row == "sqe") return "suppresses pulses; least SQE";
  if (row == "avr_sum" || row == "avr_product") return "AVR close to 0";
  return row.starts_with("control_") ? "all three equal" : "-";
}

double compute_squared_error(std::vector<float> outputs, const Labels& labels) {
  for (const Event& label : labels.events) outputs.at(label.sample) -= 1;
  double sum = 0;
  for (const float error : outputs) sum += error * error;
  return compute_ratio(sum, std::ssize(outputs));
}

/// The paper's figure 3, from the first seed of the first three rows.
class PulseFigures {
 public:
  explicit PulseFigures(std::vector<std::string> rows) : rows_(std::move(rows)) {
    rows_.resize(std::min<std::size_t>(rows_.size(), 3));
    signals_.resize(1 + rows_.size());
    for (const std::string& row : rows_)
      for (Panel& panel : curves_) panel.lines.push_back({row});
  }

  bool is_plotted(const Trial& trial) const {
    return trial.seed_index == 0 && get_row_index(trial) < rows_.size();
  }

  void add_point(const Trial& trial, const Graph& model, const std::string& step_count_key) {
    const auto cycle = decode_as<double>(model->root["training"][step_count_key]);
    if (cycle == 0) return;
    curves_[0].lines[get_row_index(trial)].vertices.push_back(
        {cycle,
         compute_squared_error(trial.compute_scores(model), trial.get_test_signal().labels)});
    curves_[1].lines[get_row_index(trial)].vertices.push_back(
        {cycle, trial.count_errors(model).avr(trial.risk.costs)});
  }

  void add_outputs(const Trial& trial, const Graph& model) {
    const LabelledSignal& test = trial.get_test_signal();
    if (get_row_index(trial) == 0)
      signals_[0] = plot_excerpt("The signal, with reference labels as stems",
                                 test.signal.get_view()[0], test.labels);
    signals_[1 + get_row_index(trial)] =
        plot_excerpt("The output of " + trial.row, trial.compute_scores(model), test.labels);
  }

  void render_figures(ExperimentResult& result) const {
    result.figures = {{"pulse_outputs", render_figure(signals_, 1, 150)},
                      {"pulse_learning", render_figure(curves_, 2, 280)}};
  }

 private:
  std::size_t get_row_index(const Trial& trial) const {
    return std::ranges::find(rows_, trial.row) - rows_.begin();
  }

  std::vector<std::string> rows_;
  std::vector<Panel> signals_;
  std::vector<Panel> curves_{{"Squared error, on test data", "cycle", "per sample"},
                             {"Counted average risk, on test data", "cycle", "per label"}};
};

}  // namespace

ExperimentResult run_pulse_experiment(const ExperimentSetup& setup) {
  PulseFigures figures(list_row_names(setup));
  ExperimentResult result;
  result.metrics = run_trials(setup, [&](const Trial& trial) {
    const bool has_plot = figures.is_plotted(trial);
    const auto record_pass = [&](const Graph& model) {
      figures.add_point(trial, model, "first_step");
    };
    const Graph model = has_plot ? trial.fit_detector(record_pass) : trial.fit_detector();
    if (has_plot) {
      figures.add_point(trial, model, "steps");
      figures.add_outputs(trial, model);
    }
    const Counts counts = trial.count_errors(model);
    const auto encode_rate = [&](Index error_count) {
      return encode(compute_ratio(error_count, counts.get_label_count()));
    };
    return Value::map({{"avr_per_event", encode(counts.avr(trial.risk.costs))},
                       {"miss_rate", encode_rate(counts.misses)},
                       {"false_alarm_rate", encode_rate(counts.false_alarms)},
                       {"multiple_rate", encode_rate(counts.multiples)},
                       {"sqe", encode(compute_squared_error(trial.compute_scores(model),
                                                            trial.get_test_signal().labels))}});
  });
  figures.render_figures(result);

  result.table = {{"", "AVR", "missed", "false alarms", "multiples", "SQE", "the paper"}};
  for (const Value& row : result.metrics.items)
    result.table.push_back(
        {row.key, format_mean_with_sd(row, "avr_per_event", 3), format_mean(row, "miss_rate", 3),
         format_mean(row, "false_alarm_rate", 3), format_mean(row, "multiple_rate", 3),
         format_mean_with_sd(row, "sqe", 3), get_published_result(row.key)});
  result.caption = fmt::format(
      "Pulses, on test data: mean ± sd over {} seed(s). SQE is per sample, the rest per label.",
      setup.seed_count);
  return result;
}

}  // namespace avrflow::papers
