// Peak processor throughput and the SIMD target, for native.py.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "apps/bench/processor.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

const char* get_target_name() { return hwy::TargetName(HWY_TARGET); }

/// Runs enough independent dependency chains to saturate every multiply-add unit.
double run_multiply_add_chains() {
  constexpr int chain_count = HWY_ARCH_X86 ? 12 : 24;
  constexpr int step_count = 1 << 22;
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(d, opaque);
  hn::Vec<decltype(d)> sums[chain_count];  // NOLINT(modernize-avoid-c-arrays)
  for (auto& sum : sums) sum = hn::Set(d, opaque);
  for (int step = 0; step < step_count; ++step) {
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
#pragma GCC unroll 24
  for (const auto& sum : sums) opaque = hn::GetLane(hn::SumOfLanes(d, sum));
  return static_cast<double>(hn::Lanes(d)) * chain_count * step_count;
}

}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(get_target_name);
HWY_EXPORT(run_multiply_add_chains);

extern "C" const char* get_simd_target() { return HWY_DYNAMIC_DISPATCH(get_target_name)(); }

/// Returns the number of multiply-adds executed.
extern "C" double run_peak_multiply_adds() {
  return HWY_DYNAMIC_DISPATCH(run_multiply_add_chains)();
}

}  // namespace avrflow
#endif
