// The offset and the scale of one channel.
#pragma once

#include <span>
#include "nodes/contract/index.hpp"

namespace avrflow {

struct Amplitude {
  double mean = 0;
  double deviation = 0;
  double robust_scale = 0;  ///< As the normalise node estimates it.
};

class AmplitudeMeter {
 public:
  /// Missing samples are excluded.
  void add_samples(std::span<const float> samples);
  Amplitude get_amplitude() const;

 private:
  double sample_count_ = 0;
  double mean_ = 0;
  double squared_deviation_sum_ = 0;
  double root_sum_ = 0;
};

}  // namespace avrflow
