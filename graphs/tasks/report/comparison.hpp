// A model with its internal streams exposed as outputs, to compare its detections with labels.
#pragma once

#include "graphs/tasks/detect/detect.hpp"
#include "nodes/math/risk/scorer.hpp"

namespace avrflow {

/// One recording's detections matched with its labels.
struct Comparison {
  Index sample_count = 0;
  StreamType signal;
  std::optional<StreamType> scores;  ///< The input of the threshold node.
  Labels detections;
  /// The detections at the candidate threshold. Those with score >= t are exactly the detections at
  /// any higher threshold t.
  std::vector<Event> candidates;
  Labels reference_labels;
  std::optional<Index> tolerance;  ///< Unset if the recording has no labels.
  std::optional<double> overlap;   ///< Set for intervals.
  /// Sorted by sample. A miss has the score of the highest peak within the tolerance, or 0. Without
  /// labels, every detection is a false alarm.
  std::vector<Outcome> outcomes;

  std::vector<Counts> class_counts;  ///< Of the outcomes.

  /// Matches the candidates that reach each of the ascending `thresholds` with `reference_labels`.
  std::vector<Evaluation> evaluate_candidates(std::span<const double> thresholds,
                                              const Costs& costs) const;
};

class InstrumentedModel {
 public:
  /// Without a decoding path there are no scores, candidates or thresholds. `model` must outlive
  /// this object.
  explicit InstrumentedModel(const Model& model);

  /// One threshold, or one per class.
  const std::vector<double>& get_thresholds() const { return thresholds_; }
  double get_candidate_threshold() const { return candidate_threshold_; }

  /// `risk` needs a tolerance only if the recording has labels.
  Comparison compare_with_labels(Recording& recording, const RiskOptions& risk,
                                 const RunOptions& options) const;
  /// Runs a recording again after `compare_with_labels`, to write its signal and scores.
  void replay_recording(Recording& recording, Writer& signal, Writer& scores,
                        const RunOptions& options) const;

 private:
  const Model& model_;

  FlatGraph graph_;
  std::vector<double> thresholds_;
  double candidate_threshold_ = 0;
};

}  // namespace avrflow
