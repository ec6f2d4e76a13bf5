// Turns gaps into ignored ranges, in which the presence of events is unknown.
#pragma once

#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {

/// Marks the gaps of `signal` as ignored: nodes such as `interval` must allow for missed events.
inline void ignore_gaps(const Tick& tick, SignalView signal, Ratio step) {
  signal = signal.slice_frames(tick.frames);
  for (Range gap = find_next_all_missing_range(signal, tick.frames.begin); !gap.empty();
       gap = find_next_all_missing_range(signal, gap.end))
    if (const Range samples{step.scale_index_ceil(gap.begin), step.scale_index_ceil(gap.end)};
        !samples.empty())
      tick.out[0].ignored->push_back(samples);
}

}  // namespace avrflow
