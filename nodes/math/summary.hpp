// The count, extremes, mean and variance of the samples that are not missing.
#pragma once

#include "nodes/contract/signal.hpp"

namespace avrflow {

struct Summary {
  /// Samples are summed in chunks of this length. A span may therefore be added in parts that are
  /// multiples of it, with a bit-identical result.
  static constexpr Index chunk_length = 256;

  Index count = 0;
  float min = INFINITY;
  float max = -INFINITY;
  double mean = 0;
  double squared_deviation_sum = 0;

  /// `samples` must view a Signal: vector loads read past its end.
  void add_samples(std::span<const float> samples);
};

}  // namespace avrflow
