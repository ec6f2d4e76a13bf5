#include "nodes/math/network/kernels/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/network/kernels/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::rows::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 8> d;
constexpr Index lanes = hn::MaxLanes(d);

void add_upsampled(const SignalView& coarse, const SignalView& fine, const SignalSpan& out) {
  const Index odd_count = out.range.begin & 1;
  const Index first = out.range.begin + odd_count;
  for (int c = 0; c < out.channels; ++c) {
    const float* const from = coarse.at(c, first >> 1);
    const float* const skipped = fine.at(c, first);
    float* const to = out.at(c, first);
    if (odd_count) to[-1] = from[-1] + skipped[-1];
    for (Index q = 0; 2 * q < out.range.end - first; q += lanes) {
      auto even = hn::Zero(d);
      auto odd = even;
      hn::LoadInterleaved2(d, skipped + 2 * q, even, odd);
      const auto x = hn::LoadU(d, from + q);
      hn::StoreInterleaved2(hn::Add(x, even), hn::Add(x, odd), d, to + 2 * q);
    }
    std::fill_n(out.at(c, out.range.end), 2 * lanes, 0);
  }
}

void sum_pairs(const SignalView& fine, const SignalSpan& coarse) {
  for (int c = 0; c < coarse.channels; ++c) {
    const float* const from = fine.at(c, 2 * coarse.range.begin);
    float* const to = coarse[c].data();
    for (Index q = 0, count = coarse.range.size(); q < count; ++q)
      to[q] = from[2 * q] + from[2 * q + 1];
  }
}

void add_frames(const SignalView& from, const SignalSpan& to) {
  for (int c = 0; c < from.channels; ++c) {
    const float* const x = from[c].data();
    float* const y = to.at(c, from.range.begin);
    for (Index j = 0, count = from.range.size(); j < count; ++j) y[j] += x[j];
  }
}

void accumulate_pool(const SignalView& in, bool is_first, float weight, const SignalSpan& out) {
  for (int c = 0; c < in.channels; ++c) {
    const float* const from = in.at(c, out.range.begin);
    float* const mean = out[c].data();
    float* const maximum = out[in.channels + c].data();
    for (Index j = 0, count = out.range.size(); j < count; j += lanes) {
      const auto x = hn::LoadU(d, from + j);
      hn::StoreU(hn::MulAdd(x, hn::Set(d, weight), is_first ? hn::Zero(d) : hn::LoadU(d, mean + j)),
                 d, mean + j);
      hn::StoreU(is_first ? x : hn::Max(x, hn::LoadU(d, maximum + j)), d, maximum + j);
    }
    for (float* const row : {mean, maximum}) std::fill_n(row + out.range.size(), 2 * lanes, 0);
  }
}

void backpropagate_pool(const SignalView& in, float weight, const SignalView& out,
                        const SignalView& output_gradient, const SignalSpan& input_gradient) {
  for (int c = 0; c < in.channels; ++c)
    for (Index j = out.range.begin; j < out.range.end; j += lanes) {
      const auto is_maximum =
          hn::Eq(hn::LoadU(d, in.at(c, j)), hn::LoadU(d, out.at(in.channels + c, j)));
      hn::StoreU(hn::MulAdd(hn::LoadU(d, output_gradient.at(c, j)), hn::Set(d, weight),
                            hn::IfThenElseZero(
                                is_maximum, hn::LoadU(d, output_gradient.at(in.channels + c, j)))),
                 d, input_gradient.at(c, j));
    }
}

}  // namespace
}  // namespace avrflow::rows::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow::rows {

HWY_EXPORT(add_upsampled);
HWY_EXPORT(sum_pairs);
HWY_EXPORT(add_frames);
HWY_EXPORT(accumulate_pool);
HWY_EXPORT(backpropagate_pool);

void add_upsampled(const SignalView& coarse, const SignalView& fine, const SignalSpan& out) {
  HWY_DYNAMIC_DISPATCH(add_upsampled)(coarse, fine, out);
}

void sum_pairs(const SignalView& fine, const SignalSpan& coarse) {
  HWY_DYNAMIC_DISPATCH(sum_pairs)(fine, coarse);
}

void add_frames(const SignalView& from, const SignalSpan& to) {
  HWY_DYNAMIC_DISPATCH(add_frames)(from, to);
}

void accumulate_pool(const SignalView& in, bool is_first, float weight, const SignalSpan& out) {
  HWY_DYNAMIC_DISPATCH(accumulate_pool)(in, is_first, weight, out);
}

void backpropagate_pool(const SignalView& in, float weight, const SignalView& out,
                        const SignalView& output_gradient, const SignalSpan& input_gradient) {
  HWY_DYNAMIC_DISPATCH(backpropagate_pool)(in, weight, out, output_gradient, input_gradient);
}

}  // namespace avrflow::rows
#endif
