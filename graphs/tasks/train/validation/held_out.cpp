#include "graphs/tasks/train/validation/held_out.hpp"

#include "graphs/spec/graph.hpp"

namespace avrflow {

namespace {

constexpr double min_sum = 0.01;

Evaluation evaluate_detections(const HeldOutRecording& recording, std::vector<Event> detections,
                               int class_count) {
  return evaluate_events(recording.labels, std::move(detections), recording.ignored, recording.rule,
                         class_count);
}

}  // namespace

HeldOutRecording detect_held_out(const Model& model, Recording recording,
                                 const std::vector<double>& flip) {
  static const Graph graph = parse_graph(R"(
inputs: {signal: {rate: $rate}, truth: {kind: events}}
params: {model: {type: path}, rate: {type: number, default: ~}}
nodes:
  varied: {use: augment, in: {signal: signal, truth: truth}}
  detector: {use: $model, in: varied.signal}
outputs: [detector, varied.truth])");
  Value root = model.get_spec()->root;
  root.set_path("nodes.events.calibration", {});
  root.set_path("nodes.events.level", encode(min_sum));
  const auto rate = model.get_input().rate;
  const Arguments arguments{
      Value::map({{"rate", encode(rate)}, {"varied", Value::map({{"flip", encode(flip)}})}}),
      {{"model", std::make_shared<GraphSpec>(std::move(root))}}};
  if (model.get_input().keep_constant) recording.enable_keep_constant();
  Collector detections;
  Collector labels;
  run(expand(graph, arguments), {&recording, 1}, {&detections, &labels}, {.threads = 1});
  throw_if_cancelled();
  Collected& truth = labels.streams.at(0);
  HeldOutRecording result{
      .rule = {get_tolerance_samples({rate}, *model.get_training().tolerance),
               model.complete_risk_options({}).overlap, model.get_training().costs},
      .detections = std::move(detections.streams.at(0).events),
      .ignored = std::move(truth.ignored)};
  const std::vector<int> class_indices =
      map_classes(truth.type.names, detections.streams[0].type.names);
  for (const Event& label : truth.events)
    if (class_indices[label.label] >= 0)
      result.labels.push_back({label.sample, 1, class_indices[label.label], 0,
                               model.has_intervals() ? label.length : 0});
  sort_events(result.labels);
  sort_events(result.detections);
  return result;
}

std::vector<Calibration> fit_calibrations(std::span<const HeldOutRecording> recordings,
                                          int class_count) {
  std::vector<ScoredDetection> all_detections;
  std::vector<std::vector<ScoredDetection>> class_detections(class_count);
  for (const HeldOutRecording& recording : recordings)
    for (const Outcome& outcome :
         evaluate_detections(recording, recording.detections, class_count).outcomes) {
      if (outcome.type == Outcome::Type::miss) continue;
      all_detections.push_back({outcome.detection.score, outcome.type == Outcome::Type::hit});
      class_detections[outcome.detection.label].push_back(all_detections.back());
    }
  const Calibration pooled = fit_calibration(all_detections);
  std::vector<Calibration> calibrations;
  calibrations.reserve(class_count);
  for (const auto& detections : class_detections)
    calibrations.push_back(class_count == 1 ? pooled : fit_calibration(detections, pooled));
  return calibrations;
}

Counts count_errors(const HeldOutRecording& recording, std::span<const Calibration> calibrations,
                    std::span<const double> level) {
  std::vector<double> min_sums;
  for (std::size_t c = 0; c < calibrations.size(); ++c)
    min_sums.push_back(calibrations[c].compute_sum(level[c % level.size()]));
  std::vector<Event> detections = recording.detections;
  std::erase_if(detections,
                [&](const Event& event) { return event.score < min_sums[event.label]; });
  return evaluate_detections(recording, std::move(detections),
                             static_cast<int>(calibrations.size()))
      .total;
}

std::vector<Counts> count_errors_by_class(std::span<const HeldOutRecording> recordings,
                                          int class_count) {
  std::vector<Counts> class_counts(class_count);
  for (const HeldOutRecording& recording : recordings) {
    const Evaluation evaluation = evaluate_detections(recording, recording.detections, class_count);
    for (int c = 0; c < class_count; ++c) class_counts[c] += evaluation.class_counts[c];
  }
  return class_counts;
}

double compute_smoothed_cost(std::span<const HeldOutRecording> recordings, int class_count) {
  if (recordings.empty()) return 0;
  const Costs& costs = recordings[0].rule.costs;
  if (recordings[0].rule.overlap) {
    Counts counts;
    for (const Counts& class_counts : count_errors_by_class(recordings, class_count))
      counts += class_counts;
    return counts.compute_cost(costs) * 2 * counts.get_label_count() /
           std::max<Index>(2 * counts.hits + counts.get_error_count(), 1);
  }
  const std::vector<Calibration> calibrations = fit_calibrations(recordings, class_count);
  constexpr std::array odds_factors{0.25, 0.4, 0.65, 1.0, 1.5, 2.5};
  double total = 0;
  for (const double factor : odds_factors) {
    const double level =
        factor * costs.false_alarm / std::max(factor * costs.false_alarm + costs.miss, 1e-30);
    for (const HeldOutRecording& recording : recordings)
      total += count_errors(recording, calibrations, {&level, 1}).compute_cost(costs);
  }
  return total / odds_factors.size();
}

}  // namespace avrflow
