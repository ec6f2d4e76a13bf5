// Owns a network, and makes one update at a time from a batch of crops.
#pragma once

#include "nodes/contract/job.hpp"
#include "nodes/math/learning/examples/sampler.hpp"
#include "nodes/math/learning/train_settings.hpp"
#include "nodes/math/network/backprop.hpp"

namespace avrflow {

/// The network, losses and peak picker of a TrainSettings, with durations in output frames.
struct ResolvedTrainingConfig {
  ResolvedTrainingConfig(const TrainSettings& settings, const StreamType& in);

  Network network;
  StreamType out;
  std::vector<Loss> losses;
  PeakSettings threshold;
  PeakPicker peak_picker;
  IntervalSettings find_intervals;
  /// Context frames on each side of a segment that the loss or the peak picker needs.
  Index margin = 0;
};

class Trainer {
 public:
  /// `settings`, `config` and `job` must outlive the trainer.
  Trainer(const TrainSettings& settings, const ResolvedTrainingConfig& config, Job& job);

  /// Returns the mean loss per frame. `newest_crop`, unless null, is included in the batch.
  double run_step(const Sampler& sampler, const LabelledSegment* newest_crop = nullptr);
  Index get_step_count() const { return step_count_; }
  /// The running mean of the weights.
  const Network& get_averaged_network() const { return averaged_network_; }

 private:
  /// The workspace for part of a batch. The shard count is independent of the thread count, and
  /// gradients are summed in shard order, so training is deterministic for a given seed.
  struct BatchShard {
    Backprop backprop;
    std::vector<Loss> losses;
    std::vector<float> dropout_mask;  ///< One factor per weight.
    std::vector<float> weights;
    std::vector<float> gradient;
    std::vector<float> logits;
    std::vector<double> labels;
    std::vector<std::pair<double, double>> intervals;
    Signal logit_gradient;
  };

  void initialise_output_bias(const Sampler& sampler);
  double backpropagate_crop(BatchShard& shard, const LabelledSegment& crop, Index phase,
                            std::size_t loss_index, float logit_offset) const;
  std::span<const float> apply_dropout(BatchShard& shard, Random random) const;
  void store_hardest_crop(Random& random);

  const TrainSettings& settings_;
  int inside_output_count_;  ///< For intervals, the class count; otherwise 0.
  Job& job_;
  Network network_;
  Network averaged_network_;
  Optimiser optimiser_;
  Index step_count_;
  bool is_bias_initialised_;
  std::vector<BatchShard> shards_;
  std::vector<LabelledSegment> batch_;
  std::vector<double> crop_losses_;
  std::vector<LabelledSegment> hard_crops_;
};

}  // namespace avrflow
