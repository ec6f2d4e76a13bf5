// A graph from one signal to events, with its outputs, its training metadata and its defaults.
#pragma once

#include "graphs/plan/flat_graph.hpp"
#include "nodes/formats/recording/recording.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow {

enum class ModelOutput {
  features,  ///< The input of the exported network.
  scores,    ///< The output of the network or, without one, the input of the decoder.
  events,
};

inline std::vector<std::string> names(ModelOutput /*unused*/) {
  return {"features", "scores", "events"};
}

/// How errors are counted. Unset fields default to the values used in training.
struct RiskOptions {
  RiskOptions() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a tolerance alone is the usual argument.
  RiskOptions(Duration hit_tolerance, std::optional<Costs> error_costs = {})
      : tolerance(hit_tolerance), costs(std::move(error_costs)) {}

  std::optional<Duration> tolerance;
  std::optional<Costs> costs;
  /// The minimum intersection over union of a hit. Only intervals have it.
  std::optional<double> overlap;
  /// If set, a score also has a ThresholdCurve: at these thresholds or, if empty, at default ones.
  std::optional<std::vector<double>> curve_thresholds;

  Params params();
  /// Throws if `tolerance` is unset, unless `overlap` is set.
  Duration get_tolerance() const;
  Costs get_costs() const { return costs.value_or(Costs{}); }
  /// Sets the default `overlap` for intervals. Throws if it is set for points.
  void resolve_overlap(bool has_intervals);
  /// The parameters of the avr node.
  Value encode_scorer_params() const;
};

/// The error counts on the training set or the validation set.
struct TrainingErrors {
  Index label_count = 0;
  Index miss_count = 0;
  Index false_alarm_count = 0;
  double avr = 0;
  double f1 = 0;
  double mean_offset = 0;            ///< Mean of detection minus label, in samples.
  bool has_whole_recordings = true;  ///< False for segments of the training recordings.
  // Only cross-validation gives the remaining fields.
  std::vector<double> f1_interval;  ///< The bounds of the 90% interval.
  std::vector<double> fold_f1_scores;
  std::string unit;  ///< What was held out: a group, a recording or a segment.
  Index unit_count = 0;
};

/// One variant against the best candidate before it. Risks are per held-out label.
struct VariantResult {
  std::string name;
  int fold_count = 0;
  double risk = 0;
  double risk_without = 0;
  bool is_chosen = false;

  Params params() {
    return {param("name", name, ""), param("folds", fold_count, ""), param("risk", risk, ""),
            param("risk_without", risk_without, ""), param("chosen", is_chosen, "")};
  }
};

/// What model selection compared and chose.
struct SelectionSummary {
  std::vector<VariantResult> variants;
  std::optional<VariantResult> unlimited_look_ahead;  ///< Never chosen.

  Params params() {
    return {param("variants", variants, ""),
            param("unlimited_look_ahead", unlimited_look_ahead, "")};
  }
};

/// The `training` section of a saved model. A graph that was not trained has the defaults.
struct TrainingMetadata {
  static TrainingMetadata parse_section(const Value& section);

  std::optional<Duration> tolerance;  ///< A count of samples is at the model's rate.
  Costs costs;
  std::vector<std::string> label_classes;  ///< The label classes used; empty for all.
  std::vector<LossType> losses;
  Index step_count = 0;
  Index completed_step_count = 0;  ///< Nonzero in a checkpoint.
  bool is_online = false;
  double balance = 0;
  std::optional<TrainingErrors> fit;
  std::optional<TrainingErrors> validation;
  SelectionSummary selection;
  Value augmentation;  ///< The parameters of the augment node.
  Value curve;         ///< Lists of the step, the loss and the validation risk.
};

/// Immutable, so threads can share it.
class Model {
 public:
  /// `settings` are for the graph's parameters and nodes, such as {level: 0.8}.
  explicit Model(const Graph& graph, const Value& settings = Value::map());

  /// The graph file, with the settings written into it.
  const Graph& get_spec() const { return spec_; }
  /// The expanded graph. Its only output is the events.
  const FlatGraph& get_graph() const { return graph_; }
  const InputSpec& get_input() const { return input_; }
  const TrainingMetadata& get_training() const { return training_; }
  /// The class names, indexed by `Event::label`.
  std::vector<std::string> classes() const;
  /// Whether the events are intervals, whose `length` is set.
  bool has_intervals() const { return has_intervals_; }
  /// The maximum number of the recording's samples between an event and the decision on it.
  double get_delay(std::optional<double> rate = {}) const;

  /// The stream that the graph declares under that name, or else the one that the roles of its
  /// nodes imply. Throws if there is none.
  Wire get_output(ModelOutput output) const;
  /// The index of the node that gives the scores. Throws unless that is a network.
  int get_network_index() const;
  /// The nodes from the decoder to the events. Each feeds the first input of the next. Empty if
  /// the events do not come from a single decoder.
  std::vector<int> get_decoding_path() const;
  /// The decoder's threshold, or one per class. Empty without a decoding path.
  std::vector<double> get_thresholds() const;
  /// The stream that enters the model, after any resampling.
  Wire get_signal() const { return signal_; }

  /// Fills the unset fields of `options` from the training metadata.
  RiskOptions complete_risk_options(RiskOptions options) const;
  /// Selects the model's channels and label classes, unless the recordings' options already do.
  void configure_recordings(std::span<Recording> recordings) const;
  /// The shipped graph of that name, with this model as its node `detector`.
  FlatGraph embed_in_graph(const std::string& name, Value settings = Value::map()) const;

 private:
  Graph spec_;
  TrainingMetadata training_;
  FlatGraph graph_;
  InputSpec input_;
  Wire signal_;
  bool has_intervals_ = false;
};

/// Returns `graph` as a model that needs no other file: every graph that it uses is written into
/// it.
Graph bundle(const Graph& graph, const Value& settings = Value::map());

/// Writes the network atomically as an ONNX file. Returns its metadata, which the file also holds:
/// the input, the output, and the preprocessing and decoding nodes that are not exported.
Value export_onnx(const Model& model, const std::string& path);

}  // namespace avrflow
