// Trains a candidate without each fold in turn, and runs it on that fold.
#pragma once

#include "graphs/tasks/train/fit.hpp"
#include "graphs/tasks/train/validation/folds.hpp"
#include "graphs/tasks/train/validation/held_out.hpp"

namespace avrflow {

/// The results of one candidate on the first folds.
struct Trial {
  std::string name;
  Candidate candidate;
  Schedule schedule;                         ///< For each fold.
  std::vector<Graph> models;                 ///< One for each fold done.
  std::vector<HeldOutRecording> recordings;  ///< In the order of the folds.
};

struct HeldOutRisk {
  double risk = 0;  ///< Per label.
  double label_count = 1;
};

class CrossValidator {
 public:
  /// `setup` and `folds` must outlive the validator.
  CrossValidator(const TrainingSetup& setup, const Folds& folds, RunOptions options);

  int get_fold_count() const { return folds_.fold_count; }
  /// The smoothed risk of `trial` on the first `fold_count` folds, which it must have run.
  HeldOutRisk measure_risk(const Trial& trial, int fold_count) const;
  /// The work of training `trial` for one fold.
  double estimate_fold_work(const Trial& trial) const {
    return derive_training_run(setup_, trial.candidate, training_statistics_[0], trial.schedule)
        .work;
  }
  /// Extends `trial` to the first `fold_count` folds.
  void run_folds(Trial& trial, int fold_count) const;
  /// The hits of the models of `trial` on their folds with the channels inverted, over the usual
  /// hits.
  double measure_inverted_recall(const Trial& trial) const;

 private:
  std::vector<HeldOutRecording> detect_in_fold(const Graph& model, int fold_index,
                                               const std::vector<double>& flip = {0}) const;

  const TrainingSetup& setup_;
  const Folds& folds_;
  RunOptions options_;
  std::vector<DatasetStatistics> training_statistics_;  ///< For each fold, of all the others.
};

}  // namespace avrflow
