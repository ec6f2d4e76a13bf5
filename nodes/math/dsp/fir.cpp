#include "nodes/math/dsp/fir.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/fir.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;

/// Computes `vector_count` vectors of outputs from `position`. Each lane sums its taps in the same
/// order, so an output does not depend on its position in a block.
template <int vector_count>
HWY_INLINE void filter_tile(GapFiller::FilledSamples x, Index position,
                            std::span<const float> weights, Index before, float* y) {
  const Tag d;
  const Index lanes = hn::Lanes(d);
  std::array<hn::Vec<Tag>, vector_count> sums;
  sums.fill(hn::Zero(d));
  Index k = 0;
  for (const auto& [side, end] : {std::pair(x.behind, before), {x.ahead, std::ssize(weights)}}) {
    // Loads are the bottleneck, and taps one vector apart can share them.
    for (; k + 2 * lanes <= end; k += lanes) {
      for (const Index last = k + lanes; k < last; ++k) {
        const auto first_weight = hn::Set(d, weights[k]);
        const auto second_weight = hn::Set(d, weights[k + lanes]);
#pragma GCC unroll 16
        for (int v = 0; v <= vector_count; ++v) {
          auto samples = hn::LoadU(d, side + position + k + v * lanes);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
          asm("" : "+v"(samples.raw));  // Prevents GCC from reloading it for each use.
#endif
          if (v < vector_count) sums[v] = hn::MulAdd(first_weight, samples, sums[v]);
          if (v > 0) sums[v - 1] = hn::MulAdd(second_weight, samples, sums[v - 1]);
        }
      }
    }
    for (; k < end; ++k) {
      const auto weight = hn::Set(d, weights[k]);
      for (int v = 0; v < vector_count; ++v)
        sums[v] = hn::MulAdd(weight, hn::LoadU(d, side + position + k + v * lanes), sums[v]);
    }
  }
  for (int v = 0; v < vector_count; ++v) hn::StoreU(sums[v], d, y + v * lanes);
}

/// Computes tiles of `vector_count` vectors, then smaller tiles, until `y` is complete.
template <int vector_count>
HWY_INLINE void filter_tiles(Index position, GapFiller::FilledSamples x,
                             std::span<const float> weights, Index before, std::span<float> y) {
  constexpr Index lanes = hn::MaxLanes(Tag());
  const Index size = std::ssize(y);
  for (std::array<float, vector_count * lanes> tail; position + (vector_count - 1) * lanes < size;
       position += vector_count * lanes) {
    const bool is_full_tile = position + vector_count * lanes <= size;
    filter_tile<vector_count>(x, position, weights, before,
                              is_full_tile ? &y[position] : tail.data());
    if (!is_full_tile) std::copy_n(tail.begin(), size - position, &y[position]);
  }
  if constexpr (vector_count > 1)
    filter_tiles<(vector_count + 1) / 2>(position, x, weights, before, y);
}

void filter_row(GapFiller::FilledSamples x, std::span<const float> weights, Index before,
                std::span<float> y) {
  filter_tiles<12>(0, x, weights, before, y);
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(filter_row);

void Fir::filter_signal(SignalView in, SignalSpan out) {
  if (out.range.empty()) return;
  const SignalView input_window = in.slice_frames(
      {out.range.begin - get_context_before(), out.range.end + get_context_after()});
  for (int c = 0; c < out.channels; ++c) {
    const GapFiller::FilledSamples sides = gap_filler_(input_window[c]);
    HWY_DYNAMIC_DISPATCH(filter_row)(sides, weights_, get_context_before(), out[c]);
    if (sides.ahead == input_window[c].data()) continue;
    const auto centres = in.slice_frames(out.range)[c];
    for (Range gap = find_next_gap(centres); !gap.empty(); gap = find_next_gap(centres, gap.end))
      std::fill_n(&out[c][gap.begin], gap.size(), missing);
  }
}

}  // namespace avrflow
#endif
