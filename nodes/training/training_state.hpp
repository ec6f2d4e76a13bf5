// Training state that persists across recordings and passes.
#pragma once

#include "nodes/math/learning/threshold_selector.hpp"

namespace avrflow {

/// Offline, optimiser steps run after each pass except pass 0, and pass 1 collects evaluation data
/// without augmentation. Online, there is one pass, and the train node triggers each step.
class TrainingState : public PersistentState {
 public:
  TrainingState(TrainSettings settings, const StreamType& in, Job& job);

  /// Adds a segment of `recording` in the current pass. Thread-safe.
  void add_segment(int recording, const LabelledSegment& segment);
  /// Runs one online step on the crop `newest_frames` and on random crops from `history`.
  void run_online_step(const LabelledSegment& history, Range newest_frames);
  /// Adds data for threshold selection. Online, this is the last segment of each recording.
  void add_evaluation_segment(int recording, const LabelledSegment& segment);

  void end_pass() override;
  bool needs_pass() const override { return !settings_.online && !is_finished_; }
  bool needs_clean_data() const override {
    return !settings_.online && (job_.pass_index == 1 || is_finished_);
  }
  bool is_training_online() const override {
    return settings_.online && trainer_.get_step_count() > 0;
  }
  std::optional<TrainingResult> get_training_result() const override;

  const ResolvedTrainingConfig& get_resolved_config() const { return resolved_config_; }
  const Network& get_network() const { return trainer_.get_averaged_network(); }
  const std::vector<Progress>& get_learning_curve() const { return learning_curve_; }

 private:
  bool is_held_out(int recording) const;
  void train_until_step(Index step);
  void record_loss(double loss, Index report_interval);
  std::vector<ExamplePool::Entry> get_evaluation_entries(bool held_out) const;
  void finish_training();

  TrainSettings settings_;
  Job& job_;
  ResolvedTrainingConfig resolved_config_;
  Trainer trainer_;
  ThresholdSelector threshold_selector_;
  ExamplePool training_pool_;
  ExamplePool evaluation_pool_;
  Sampler sampler_;
  std::vector<Progress> learning_curve_;
  double loss_sum_ = 0;
  Index loss_count_ = 0;
  std::optional<CountsByThreshold> validation_counts_;  ///< As of the last step before the refit.
  std::optional<CountsByThreshold> training_counts_;
  bool is_finished_ = false;
};

}  // namespace avrflow
