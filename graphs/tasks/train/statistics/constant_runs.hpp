// Uses the labels to determine whether a signal is constant between events.
#pragma once

#include <span>
#include "nodes/contract/stream.hpp"

namespace avrflow {

/// Receives one recording's signal, with constant runs not masked as gaps.
class ConstantRuns {
 public:
  void add_samples(SignalView signal);
  /// Counts the labels for which a constant run ends between the label and the previous one.
  Index count_preceded_labels(std::span<const Event> labels) const;
  bool has_run_ending_in(Range samples) const;
  /// The samples that continue a constant run, as a mean over the channels.
  double get_sample_count() const { return sample_count_; }

 private:
  struct Run {
    float value = missing;
    Index length = 0;
  };

  std::vector<Run> runs_;        ///< The current run of each channel.
  std::vector<Index> run_ends_;  ///< For runs of at least FaultDetector::min_run_length.
  double sample_count_ = 0;
};

}  // namespace avrflow
