#include "graphs/tasks/score/score.hpp"

#include "graphs/model/channels.hpp"
#include "graphs/plan/upstream.hpp"
#include "graphs/tasks/score/threshold_curve.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/math/risk/scorer.hpp"
#include "nodes/math/risk/statistics/confusion.hpp"

namespace avrflow {
namespace {

/// Stores the avr node's last row for each recording.
class ScoreCollector : public Writer {
 public:
  explicit ScoreCollector(const RiskOptions& risk)
      : overlap_(risk.overlap),
        field_count_(Counts::get_field_names(overlap_.has_value()).size()),
        tolerance_(risk.get_tolerance()) {}

  std::vector<Score> scores;

  void begin_recording(const StreamType& type, const std::string& record) override {
    Score& score = scores.emplace_back();
    score.tolerance_samples = get_tolerance_samples(type.clock, tolerance_);
    score.overlap = overlap_;
    score.recordings = {{record, {}}};
    for (std::size_t i = 1 + field_count_; i < type.names.size(); i += field_count_)
      score.classes.emplace_back(type.names[i].substr(0, type.names[i].rfind('.')), Counts{});
  }

  void write_block(const Input& block) override {
    if (block.records.empty()) return;
    Score& score = scores.back();
    auto row = block.records.last(field_count_ * (1 + score.classes.size()));
    score.recordings[0].second = score.total = Counts::parse_row(row, overlap_.has_value());
    for (auto& part : score.classes)
      part.second = Counts::parse_row(row = row.subspan(field_count_), overlap_.has_value());
  }

  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}

 private:
  std::optional<double> overlap_;
  std::size_t field_count_;
  Duration tolerance_;
};

/// Adds the output `name`, from a copy of the avr node at `index` with `settings` applied.
void add_scorer_output(FlatGraph& graph, int index, const std::string& name,
                       const Value& settings) {
  FlatNode scorer = graph.nodes[index];
  scorer.params.merge_items(settings);
  graph.nodes.push_back(std::move(scorer));
  graph.outputs.emplace_back(name, Wire{static_cast<int>(graph.nodes.size()) - 1});
}

/// Adds the outputs for a threshold curve: the labels, and the detections at its lowest threshold.
/// Returns its thresholds.
std::vector<double> add_curve_outputs(const Model& model, FlatGraph& graph, int scorer_index,
                                      const std::vector<double>& requested) {
  const std::vector<Wire> in = graph.nodes[scorer_index].in;
  const std::vector<double> levels = model.get_thresholds();
  const bool has_probabilities =
      levels.empty() || graph.nodes[find_decoding_path(graph, in[0])[0]].params["calibration"];
  std::vector<double> thresholds =
      resolve_thresholds(requested, has_probabilities ? 1 : std::ranges::max(levels));
  graph.outputs.emplace_back("truth", in[1]);
  if (!levels.empty()) {
    add_decoder_output(graph, in[0], "candidates", Value::map({{"level", encode(thresholds[0])}}));
    return thresholds;
  }
  emit_warning(
      "the events do not come from a single decoder, so the curve only filters them by score, and "
      "lowers no threshold");
  graph.outputs.emplace_back("candidates", in[0]);
  return thresholds;
}

std::vector<Index> parse_confusion(const Collected& rows) {
  std::vector<Index> counts;
  for (std::size_t i = 0; i < rows.records.size(); ++i)
    if (i % rows.type.names.size() > 0) counts.push_back(static_cast<Index>(rows.records[i]));
  return counts;
}

}  // namespace

Score score(const Model& model, std::span<Recording> recordings, const RiskOptions& requested_risk,
            const RunOptions& options, const ScoreWriters& writers) {
  const CallScope call;
  const RiskOptions risk = model.complete_risk_options(requested_risk);
  const Value scorer = risk.encode_scorer_params();
  FlatGraph graph = model.embed_in_graph(
      "score", Value::map({{"tolerance", scorer["tolerance"]}, {"risk", scorer}}));
  const int scorer_index = graph.outputs[0].second.node;
  graph.outputs.emplace_back("confusion", Wire{scorer_index, 1});
  graph.outputs.emplace_back("found", graph.nodes[scorer_index].in[0]);
  ScoreCollector collector(risk);
  Collector confusions;
  Collector labels;
  Collector candidates;
  std::vector<Writer*> outputs{&collector, &confusions, writers.events};
  if (writers.running_counts) {
    add_scorer_output(
        graph, scorer_index, "running",
        Value::map({{"every", encode(writers.interval)}, {"window", encode(writers.window)}}));
    outputs.push_back(writers.running_counts);
  }
  std::vector<double> thresholds;
  if (risk.curve_thresholds) {
    thresholds = add_curve_outputs(model, graph, scorer_index, *risk.curve_thresholds);
    outputs.insert(outputs.end(), {&labels, &candidates});
  }
  model.configure_recordings(recordings);
  run(graph, recordings, outputs, options);

  Score total_score{risk.get_costs()};
  for (std::size_t i = 0; i < collector.scores.size(); ++i) {
    Score& part = collector.scores[i];
    if (!part.classes.empty()) part.confusion = parse_confusion(confusions.streams[i]);
    if (risk.curve_thresholds) {
      part.curve = compute_curve(thresholds, candidates.streams[i].convert_to_labels(),
                                 labels.streams[i].convert_to_labels(),
                                 {*part.tolerance_samples, risk.overlap, risk.get_costs()});
      part.curve->seconds =
          part.total.sample_count / labels.streams[i].type.clock.rate.value_or(NAN);
    }
    total_score += part;
  }
  return total_score;
}

Score score(const Labels& detections, const Labels& labels, std::optional<double> rate,
            const RiskOptions& risk, bool by_class) {
  if (risk.overlap) {
    detections.check_ends("the detections");
    labels.check_ends("the labels");
  }
  std::vector<std::string> classes{"event"};
  if (by_class) {
    classes.clear();
    std::ranges::set_union(detections.classes, labels.classes, std::back_inserter(classes));
  }
  Labels classified{classes, detections.events};
  renumber_classes(classified.events, detections.classes, classes);

  const ScoringRule rule{get_tolerance_samples({rate}, risk.get_tolerance()), risk.overlap,
                         risk.get_costs()};
  const Evaluation evaluation =
      evaluate_events(labels.events, classified.events, labels.ignored, rule,
                      static_cast<int>(classes.size()), map_classes(labels.classes, classes));
  Score result{.costs = rule.costs,
               .tolerance_samples = rule.tolerance,
               .total = evaluation.total,
               .overlap = rule.overlap};
  if (risk.curve_thresholds)
    result.curve =
        compute_curve(resolve_thresholds(*risk.curve_thresholds, find_max_score(detections) / 2),
                      classified, labels, rule);
  if (classes.size() == 1) return result;
  for (std::size_t c = 0; c < classes.size(); ++c)
    result.classes.emplace_back(classes[c], evaluation.class_counts[c]);
  ConfusionCounter confusion(rule, static_cast<int>(classes.size()));
  confusion.add_outcomes(evaluation.outcomes);
  confusion.finish_stream();
  result.confusion = confusion.get_counts();
  return result;
}

}  // namespace avrflow
