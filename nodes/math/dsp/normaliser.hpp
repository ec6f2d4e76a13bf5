// Normalises the offset and scale of one channel with running means.
//
// A per-sample update would be one serial dependency chain. The means are updated once per group of
// samples and linearly interpolated, so the computation vectorises.
#pragma once

#include <span>

#include "nodes/contract/index.hpp"

namespace avrflow {

struct Normaliser {
  static constexpr int max_group_size = 16;
  /// The squared mean of sqrt|x| for normal noise, so that such noise comes out with variance 1.
  static constexpr float normal_scale = 0.676F;

  int group_size = max_group_size;
  double baseline_span = 0;  ///< In samples; 0 disables offset removal.
  double scale_span = 0;     ///< In samples; 0 disables scaling.
  bool compress = false;
  double recovery_span = 0;  ///< In samples; 0 disables restarts of the estimates.
  float fixed_gain = 1;      ///< Used if `scale_span` is 0.

  /// Starts the scale estimate at `scale`, or fixes it there if `scale_span` is 0.
  void set_initial_scale(double scale);

  /// Processes the next complete groups. `in` must view a Signal. Missing samples stay missing, and
  /// are excluded from the means.
  void normalise_samples(std::span<const float> in, std::span<float> out);

  struct RunningMean {
    float value = 0;
    float count = 0;
    float rate = 0;

    /// The arithmetic mean of the first `span` values, then an exponential moving average.
    void add_value(float x, float span) {
      if (count < span) [[unlikely]] {
        count = std::min(count + 1, span);
        rate = 1 / count;
      }
      value += (x - value) * rate;
    }
  };
  /// Over the current block of groups, and the previous one.
  struct RecentExtremes {
    float low = INFINITY;
    float high = 0;
    float previous_low = 0;
    float previous_high = INFINITY;
    int count = 0;
  };
  RunningMean baseline;
  RunningMean root;  ///< Mean of sqrt|x - baseline|, which is robust to spikes.
  RecentExtremes recent_roots;
  RunningMean change;  ///< Mean of the root of the difference between adjacent groups' means.
  RecentExtremes recent_changes;
  float gain = 0;
  std::optional<float> previous;  ///< The last group's mean, or the constant prefix's value.
  bool has_started = false;
};

}  // namespace avrflow
