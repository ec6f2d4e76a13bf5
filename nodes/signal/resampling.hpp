// The base class of the `resample` and `decimate` nodes.
#pragma once

#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/resampler.hpp"

namespace avrflow {

class Resampling : public Node {
 public:
  void process(const Tick& tick) override {
    resampler_.resample_signal(tick.in[0].signal, tick.out[0].signal);
  }

 protected:
  /// Creates the Resampler, and returns the Shape of a node whose output has type `type`.
  Shape prepare_resampler(const StreamType& type, Ratio hop, Index kernel_half_length,
                          double cutoff = 1) {
    resampler_ = Resampler(hop, kernel_half_length, cutoff);
    return {.out = {type},
            .before = resampler_.get_context_before(),
            .after = resampler_.get_context_after(),
            .hop = hop,
            .pure = true,
            .cost = 2.0 * resampler_.get_context_after() * type.width(),
            .offset_effect = OffsetEffect::preserved};
  }

 private:
  Resampler resampler_;
};

}  // namespace avrflow
