#include "graphs/tasks/report/comparison.hpp"

#include "graphs/plan/upstream.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/labels/label_list.hpp"

namespace avrflow {
namespace {

/// The output indices of an InstrumentedModel's graph.
enum InstrumentedOutput {
  signal_port,
  labels_port,
  detections_port,
  scores_port,
  candidates_port,
  peaks_port,
  port_count
};

/// Stores the events of an event stream, or only the frame count of a signal.
class EventCollector : public Writer {
 public:
  StreamType type;
  Labels labels;
  Index frame_count = 0;

  void begin_recording(const StreamType& stream_type, const std::string& /*record*/) override {
    type = stream_type;
    labels = {.classes = type.names, .rate = type.clock.rate};
  }
  void write_block(const Input& block) override {
    frame_count += block.signal.range.size();
    labels.events.insert(labels.events.end(), block.events.begin(), block.events.end());
    add_ranges(labels.ignored, block.ignored);
  }
  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}
};

/// The highest score among the events of the miss's class that lie within `tolerance` of it, or
/// start in the first half of its interval.
float find_max_score_near(std::span<const Event> events, const Outcome& miss, Index tolerance) {
  float max_score = 0;
  for (auto event =
           std::ranges::lower_bound(events, miss.label_sample - tolerance, {}, &Event::sample);
       event != events.end() &&
       event->sample <= miss.label_sample + std::max(tolerance, miss.label_length / 2);
       ++event)
    if (event->label == miss.detection.label) max_score = std::max(max_score, event->score);
  return max_score;
}

}  // namespace

std::vector<Evaluation> Comparison::evaluate_candidates(std::span<const double> thresholds,
                                                        const Costs& costs) const {
  return evaluate_thresholds(
      thresholds, reference_labels.events, candidates, reference_labels.ignored,
      {tolerance.value_or(0), overlap, costs, true}, static_cast<int>(detections.classes.size()),
      map_classes(reference_labels.classes, detections.classes));
}

InstrumentedModel::InstrumentedModel(const Model& model)
    : model_(model), graph_(model.get_graph()), thresholds_(model.get_thresholds()) {
  graph_.outputs = {
      {"signal", {0, 0}}, {"truth", {0, 1}}, {"found", model.get_output(ModelOutput::events)}};
  if (thresholds_.empty()) return;
  const double min_threshold = std::ranges::min(thresholds_);
  candidate_threshold_ = std::min(min_threshold, min_threshold / 25);
  graph_.outputs.emplace_back("scores", graph_.nodes[model.get_decoding_path()[0]].in[0]);
  add_decoder_output(graph_, model.get_output(ModelOutput::events), "candidates",
                     Value::map({{"level", encode(candidate_threshold_)}}));
}

Comparison InstrumentedModel::compare_with_labels(Recording& recording, const RiskOptions& risk,
                                                  const RunOptions& options) const {
  model_.configure_recordings({&recording, 1});
  Comparison result{.overlap = risk.overlap};
  FlatGraph graph = graph_;
  if (recording.has_labels()) {
    if (!risk.tolerance && !risk.overlap)
      fail<UsageError>("comparing with labels needs {}, such as 150ms or 3", Setting{"tolerance"});
    result.tolerance = get_tolerance_samples({recording.get_rate()}, risk.get_tolerance());
    graph.inputs.emplace_back("truth", InputSpec{Kind::events});
    // The decoder may have suppressed a missed event's peak in favour of a higher one beyond the
    // tolerance. So misses are scored by peaks that are local maxima within the tolerance only.
    const Value spacing = encode(std::clamp<Index>(*result.tolerance, 1, 1024));
    if (!thresholds_.empty() && !risk.overlap)
      add_decoder_output(
          graph, model_.get_output(ModelOutput::events), "peaks",
          Value::map(
              {{"level", encode(candidate_threshold_)}, {"spacing", spacing}, {"ahead", spacing}}));
  }
  std::vector<EventCollector> collectors(port_count);
  std::vector<Writer*> writers;
  while (writers.size() < graph.outputs.size()) writers.push_back(&collectors[writers.size()]);
  run(graph, {&recording, 1}, writers, options);
  throw_if_cancelled();
  if (collectors[detections_port].type.kind != Kind::events)
    fail("the model's output is not an event stream");

  for (EventCollector& collector : collectors) sort_events(collector.labels.events);
  result.sample_count = collectors[signal_port].frame_count;
  result.signal = collectors[signal_port].type;
  if (!thresholds_.empty()) result.scores = collectors[scores_port].type;
  result.detections = std::move(collectors[detections_port].labels);
  result.candidates = std::move(collectors[candidates_port].labels.events);
  result.reference_labels = std::move(collectors[labels_port].labels);
  const Labels& labels = result.reference_labels;
  Evaluation evaluation =
      evaluate_events(labels.events, result.detections.events, labels.ignored,
                      {result.tolerance.value_or(0), risk.overlap, risk.get_costs()},
                      static_cast<int>(result.detections.classes.size()),
                      map_classes(labels.classes, result.detections.classes));
  result.outcomes = std::move(evaluation.outcomes);
  result.class_counts = std::move(evaluation.class_counts);
  std::ranges::stable_sort(result.outcomes, {}, &Outcome::get_sample);
  for (Outcome& outcome : result.outcomes)
    if (outcome.type == Outcome::Type::miss)
      outcome.detection.score = find_max_score_near(
          risk.overlap ? result.candidates : collectors[peaks_port].labels.events, outcome,
          result.tolerance.value_or(0));
  return result;
}

void InstrumentedModel::replay_recording(Recording& recording, Writer& signal, Writer& scores,
                                         const RunOptions& options) const {
  std::vector<Writer*> writers(graph_.outputs.size());
  writers[signal_port] = &signal;
  if (!thresholds_.empty()) writers[scores_port] = &scores;
  run(graph_, {&recording, 1}, writers, options);
  throw_if_cancelled();
}

}  // namespace avrflow
