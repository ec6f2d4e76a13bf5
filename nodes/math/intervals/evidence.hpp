// Converts probabilities to the evidence that a PathSearch sums.
#pragma once

#include "nodes/contract/signal.hpp"

namespace avrflow {

/// gain * log(p / (1 - p)) + offset, where p is a frame's value plus `neighbour_weight` times those
/// within `radius`, clamped to its limits. A negative or missing value counts as 0.
struct LogOdds {
  /// Below 1, so that the sum over a zone is largest at the boundary's own frame.
  static constexpr float neighbour_weight = 0.8F;
  /// The limits of a probability bound the evidence of one frame.
  static constexpr float min_probability = 1e-4F;

  Index radius = 0;
  float max_probability = 1 - min_probability;
  float gain = 1;
  float offset = 0;

  /// `in` and `out` must point into Signals: whole vectors are read and written.
  void transform_frames(const float* in, float* out, Index frame_count) const;
};

}  // namespace avrflow
