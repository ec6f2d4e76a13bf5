// Finds missing samples, and fills them for windowed sums.
#pragma once

#include "nodes/contract/signal.hpp"

namespace avrflow {

/// Returns the first run of missing samples from index `from`, or an empty range at the end.
Range find_next_gap(std::span<const float> samples, Index from = 0);

/// The first run of frames at or after `from` in which every channel is missing; empty if none.
Range find_next_all_missing_range(SignalView signal, Index from);

/// Calls visit(j) for each j in `frames` at which frame j * stride is missing in every channel.
void visit_all_missing_frames(SignalView signal, Range frames, Index stride, auto visit) {
  if (frames.empty()) return;
  signal = signal.slice_frames({frames.begin * stride, (frames.end - 1) * stride + 1});
  const Ratio inverse_stride{1, stride};
  for (Range gap = find_next_all_missing_range(signal, signal.range.begin); !gap.empty();
       gap = find_next_all_missing_range(signal, gap.end))
    for (Index j = inverse_stride.scale_index_ceil(gap.begin); j * stride < gap.end; ++j) visit(j);
}

/// Returns the first index at or after `from` whose sample is not `value`, or samples.size().
Index find_different_sample(std::span<const float> samples, Index from, float value);

/// Returns the start of the first group of 8 samples from index `from` that has a sample missing or
/// outside [low, high], equals the next sample throughout, or includes the last sample.
Index skip_varying_samples(std::span<const float> samples, Index from, float low, float high);

/// Replaces each non-finite sample with `missing`.
void mark_non_finite_missing(std::span<float> samples);

/// Replaces each missing sample with the nearest present value towards `centre`, so that neither a
/// gap nor the recording's edge produces a step.
void fill_gaps_from_centre(std::span<float> window, Index centre);

/// Applies `fill_gaps_from_centre` to all the windows of a channel at once.
class GapFiller {
 public:
  /// Valid until the next call. Without a gap both are `samples` itself.
  struct FilledSamples {
    const float* behind;  ///< For the samples before the centre.
    const float* ahead;   ///< For the centre, and those after it.
  };

  FilledSamples operator()(std::span<const float> samples);

 private:
  std::vector<float> behind_;
  std::vector<float> ahead_;
};

}  // namespace avrflow
