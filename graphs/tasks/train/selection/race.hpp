// Chooses a candidate: each variant in turn is compared with the best candidate so far.
#pragma once

#include "graphs/tasks/train/selection/variants.hpp"
#include "graphs/tasks/train/validation/cross_validation.hpp"

namespace avrflow {

class Race {
 public:
  /// `summary` receives each comparison. Those that it already has, from a checkpoint, are not
  /// run again. The arguments must outlive the race.
  Race(const TrainingSetup& setup, const CrossValidator& validator, SelectionSummary& summary);

  Candidate select_candidate();

 private:
  struct Comparison {
    int fold_count = 0;
    double risk = 0;  ///< The challenger's.
    HeldOutRisk best;

    VariantResult summarise(const std::string& name) const;
  };

  /// Runs the first two folds, and the others unless the challenger has clearly lost. A gain on
  /// two folds may be that of one unusual subject.
  VariantResult compare_with_best(Trial& challenger, Criterion criterion);
  Comparison measure_challenger(Trial& challenger, int fold_count);
  /// Runs those of the first `fold_count` folds that `trial` has not run.
  HeldOutRisk measure_risk(Trial& trial, int fold_count);
  /// The highest risk at which a challenger is chosen.
  double compute_risk_limit(HeldOutRisk best, Criterion criterion) const;
  /// The difference between two risks that chance alone often gives.
  double estimate_noise(HeldOutRisk held_out) const;
  bool is_affordable(const Trial& challenger) const;
  bool changes_training(const Candidate& candidate) const;

  const TrainingSetup& setup_;
  const CrossValidator& validator_;
  SelectionSummary& summary_;
  Trial best_;
  double remaining_work_;
};

}  // namespace avrflow
