#include "nodes/math/intervals/evidence.hpp"
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/intervals/evidence.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
constexpr Tag d;
constexpr Index lane_count = hn::MaxLanes(d);

/// The logarithm of a positive normal number, within 4e-5. Highway's exact one takes twice as long.
HWY_INLINE hn::Vec<Tag> approximate_log(hn::Vec<Tag> x) {
  const hn::RebindToSigned<Tag> integers;
  const auto bits = hn::BitCast(integers, x);
  // x is 2^exponent * (1 + t), with 1 + t from sqrt(1/2) to sqrt(2).
  const auto exponent = hn::ShiftRight<23>(
      hn::Sub(bits, hn::BitCast(integers, hn::Set(d, std::numbers::sqrt2_v<float> / 2))));
  const auto t = hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(exponent))), hn::Set(d, 1));
  auto polynomial = hn::Set(d, 0.1666978F);
  for (const float coefficient : {-0.2694634F, 0.3379243F, -0.4995024F, 0.999905F})
    polynomial = hn::MulAdd(polynomial, t, hn::Set(d, coefficient));
  return hn::MulAdd(hn::ConvertTo(d, exponent), hn::Set(d, std::numbers::ln2_v<float>),
                    hn::Mul(polynomial, t));
}

void compute_log_odds(LogOdds map, const float* in, float* out, Index frame_count) {
  const auto load_probability = [&](Index i) HWY_ATTR {
    const auto x = hn::LoadU(d, in + i);
    return hn::IfThenElseZero(hn::Gt(x, hn::Zero(d)), x);
  };
  for (Index i = 0; i < frame_count; i += lane_count) {
    auto neighbours = hn::Zero(d);
    for (Index k = 1; k <= map.radius; ++k)
      neighbours = hn::Add(neighbours, hn::Add(load_probability(i - k), load_probability(i + k)));
    const auto p = hn::Clamp(
        hn::MulAdd(hn::Set(d, LogOdds::neighbour_weight), neighbours, load_probability(i)),
        hn::Set(d, LogOdds::min_probability), hn::Set(d, map.max_probability));
    hn::StoreU(hn::Div(p, hn::Sub(hn::Set(d, 1), p)), d, out + i);
  }
  // Two passes have shorter dependency chains than one.
  for (Index i = 0; i < frame_count; i += lane_count) {
    const auto log_odds = approximate_log(hn::LoadU(d, out + i));
    hn::StoreU(hn::MulAdd(hn::Set(d, map.gain), log_odds, hn::Set(d, map.offset)), d, out + i);
  }
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(compute_log_odds);

void LogOdds::transform_frames(const float* in, float* out, Index frame_count) const {
  HWY_DYNAMIC_DISPATCH(compute_log_odds)(*this, in, out, frame_count);
}

}  // namespace avrflow
#endif
