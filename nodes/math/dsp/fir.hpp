// A finite impulse response filter with delay compensation.
#pragma once

#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {

class Fir {
 public:
  Fir() = default;
  /// y[n] is the sum over k of taps[k] x[n + ahead - k].
  Fir(std::span<const double> taps, Index ahead)
      : weights_(taps.rbegin(), taps.rend()), ahead_(ahead) {}

  Index get_context_before() const { return std::ssize(weights_) - 1 - ahead_; }
  Index get_context_after() const { return ahead_; }

  /// `in` must view a Signal and cover `out.range` plus the context. A missing x[n] gives a missing
  /// y[n]; other missing samples are filled as by `fill_gaps_from_centre`.
  void filter_signal(SignalView in, SignalSpan out);

 private:
  std::vector<float> weights_;  ///< From the earliest sample to the latest.
  Index ahead_ = 0;
  GapFiller gap_filler_;
};

}  // namespace avrflow
