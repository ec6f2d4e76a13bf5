// Counts a network's errors at each candidate threshold, and selects one per class.
#pragma once

#include "nodes/math/learning/examples/example_pool.hpp"
#include "nodes/math/learning/trainer.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow {

/// Indexed by class, then by threshold.
using CountsByThreshold = std::vector<std::vector<Counts>>;

class ThresholdSelector {
 public:
  ThresholdSelector(const TrainSettings& settings, const ResolvedTrainingConfig& config, Job& job);

  /// `entries` must be sorted by recording index, then by first frame.
  CountsByThreshold evaluate_network(const Network& network,
                                     std::span<const ExamplePool::Entry> entries) const;
  /// Returns each class's threshold index, selected by training plus validation cost.
  std::vector<std::size_t> select_thresholds(const CountsByThreshold& training_counts,
                                             const CountsByThreshold& validation_counts) const;
  std::vector<double> get_thresholds(const std::vector<std::size_t>& selected_indices) const;
  static Counts sum_selected_counts(const CountsByThreshold& counts_by_threshold,
                                    const std::vector<std::size_t>& selected_indices);

 private:
  CountsByThreshold evaluate_recording(const Network& network,
                                       std::span<const ExamplePool::Entry> entries) const;

  const TrainSettings& settings_;
  const ResolvedTrainingConfig& config_;
  Job& job_;
  std::vector<std::vector<double>> thresholds_;  ///< Ascending, for each class.
};

}  // namespace avrflow
