#include "apps/papers/figure.hpp"
#include "apps/papers/trial.hpp"

namespace avrflow::papers {
namespace {

constexpr double target_risk = 0.25;
constexpr Index min_step_count = 32;
constexpr Index max_step_count = 8192;

/// The x at which the risk first falls to `target_risk`, interpolated in log x; NaN if it never
/// does.
double compute_presentations_to_target(const Line& curve) {
  const auto& points = curve.vertices;
  const auto after =
      std::ranges::find_if(points, [](auto& point) { return point.y <= target_risk; });
  if (after == points.end()) return NAN;
  if (after == points.begin()) return after->x;
  const auto before = std::prev(after);
  return before->x *
         std::pow(after->x / before->x, (before->y - target_risk) / (before->y - after->y));
}

}  // namespace

// The learning rate and class balance schedules depend on the step count, so each step count is a
// separate training run.
ExperimentResult run_rare_event_experiment(const ExperimentSetup& setup) {
  Panel curves{"Rare pulses: each point is a complete training run", "samples presented",
               "AVR per label, on test data"};
  curves.log_x = true;
  for (const std::string& row : list_row_names(setup)) curves.lines.push_back({row});
  Value latest_metrics;
  for (Index step_count = min_step_count; step_count <= max_step_count; step_count *= 2) {
    ExperimentSetup trial_setup = setup;
    trial_setup.settings.set_item("steps", encode(step_count));
    latest_metrics = run_trials(trial_setup, [&](const Trial& trial) {
      const Graph model = trial.fit_detector();
      const Value& metadata = model->root["training"];
      const Index samples_per_step =
          decode_as<Index>(metadata["crops"]) * decode_as<Index>(metadata["crop"]);
      Value metrics =
          Value::map({{"presentations", encode(step_count * samples_per_step)},
                      {"avr_per_event", encode(trial.count_errors(model).avr(trial.risk.costs))}});
      if (step_count == max_step_count)
        metrics.set_item("avr_at_half",
                         encode(trial.count_errors(model, Value::map({{"level", encode(0.5)}}))
                                    .avr(trial.risk.costs)));
      return metrics;
    });
    for (Line& curve : curves.lines) {
      const Value& row = latest_metrics[curve.name];
      if (!row["avr_per_event"]) fail("the test signal has 0 labels; increase test_length");
      curve.vertices.push_back(
          {decode_as<double>(row["presentations"]), decode_as<double>(row["avr_per_event"])});
    }
  }

  ExperimentResult result;
  result.table = {
      {"", fmt::format("to reach {}", target_risk), "at the end", "its AVR", "at threshold 0.5"}};
  for (const Line& curve : curves.lines) {
    Value& row = latest_metrics.set_item(curve.name, latest_metrics[curve.name]);
    row.set_item("presentations_to_goal", encode(compute_presentations_to_target(curve)));
    result.table.push_back({curve.name, format_mean(row, "presentations_to_goal", 0),
                            format_mean(row, "presentations", 0),
                            format_mean_with_sd(row, "avr_per_event", 3),
                            format_mean_with_sd(row, "avr_at_half", 3)});
  }
  result.caption = fmt::format(
      "Rare pulses: samples presented, and AVR per label, over {} seed(s).", setup.seed_count);
  const double speed_up = compute_presentations_to_target(curves.lines.back()) /
                          compute_presentations_to_target(curves.lines.front());
  latest_metrics.set_item("goal", encode(target_risk));
  latest_metrics.set_item("speed_up", encode(speed_up));
  result.metrics.set_item("rare_events", latest_metrics);
  result.figures = {{"balance_rare_events", render_figure({curves}, 1, 280)}};
  return result;
}

}  // namespace avrflow::papers
