// SIMD helpers shared by the kernels. Like Highway's -inl.h files, included once per target.
#if defined(AVRFLOW_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef AVRFLOW_VECTORS_INL
#undef AVRFLOW_VECTORS_INL
#else
#define AVRFLOW_VECTORS_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns `x` with 0 in place of each NaN.
template <class Tag>
HWY_INLINE hn::Vec<Tag> zero_missing_lanes(Tag /*unused*/, hn::Vec<Tag> x) {
  return hn::IfThenElseZero(hn::Eq(x, x), x);
}

#if HWY_TARGET != HWY_SCALAR
/// The sum of a vector's blocks of four lanes.
template <class Tag>
HWY_INLINE auto sum_blocks(Tag /*unused*/, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return x;
  } else {
    const hn::Half<Tag> half;
    return sum_blocks(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> add_pairs(Tag tag, hn::Vec<Tag> a, hn::Vec<Tag> b) {
  return hn::Add(hn::InterleaveLower(tag, a, b), hn::InterleaveUpper(tag, a, b));
}
#endif

/// Stores the lane sums of four vectors, at about the cost of one. All use the same order.
template <class Tag>
HWY_INLINE void store_totals([[maybe_unused]] Tag tag, const hn::Vec<Tag>* four, float* to) {
#if HWY_TARGET != HWY_SCALAR
  const auto interleaved_sums =
      add_pairs(tag, add_pairs(tag, four[0], four[2]), add_pairs(tag, four[1], four[3]));
  hn::StoreU(sum_blocks(tag, interleaved_sums), hn::FixedTag<float, 4>(), to);
#else
  for (int i = 0; i < 4; ++i) to[i] = four[i].raw;
#endif
}

}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
