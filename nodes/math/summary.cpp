#include "nodes/math/summary.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/summary.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

Summary summarise_chunk(std::span<const float> samples) {
  const hn::CappedTag<float, 8> d;
  const auto visit_vectors = [&](auto visit) HWY_ATTR {
    for (std::size_t i = 0; i < samples.size(); i += hn::Lanes(d)) {
      const auto x = hn::LoadU(d, &samples[i]);
      visit(x, hn::And(hn::Eq(x, x), hn::FirstN(d, samples.size() - i)));
    }
  };
  Summary summary;
  auto min = hn::Set(d, summary.min);
  auto max = hn::Set(d, summary.max);
  auto sum = hn::Zero(d);
  visit_vectors([&](auto x, auto is_present) HWY_ATTR {
    summary.count += static_cast<Index>(hn::CountTrue(d, is_present));
    min = hn::Min(min, hn::IfThenElse(is_present, x, min));
    max = hn::Max(max, hn::IfThenElse(is_present, x, max));
    sum = hn::Add(sum, hn::IfThenElseZero(is_present, x));
  });
  if (summary.count == 0) return summary;
  // The deviations from a first estimate correct its rounding errors.
  const double weight = 1 / static_cast<double>(summary.count);
  const auto estimate = static_cast<float>(weight * hn::GetLane(hn::SumOfLanes(d, sum)));
  auto squares = sum = hn::Zero(d);
  visit_vectors([&](auto x, auto is_present) HWY_ATTR {
    const auto deviation = hn::IfThenElseZero(is_present, hn::Sub(x, hn::Set(d, estimate)));
    sum = hn::Add(sum, deviation);
    squares = hn::MulAdd(deviation, deviation, squares);
  });
  const double residual = hn::GetLane(hn::SumOfLanes(d, sum));
  return {summary.count, hn::GetLane(hn::MinOfLanes(d, min)), hn::GetLane(hn::MaxOfLanes(d, max)),
          estimate + weight * residual,
          std::max(hn::GetLane(hn::SumOfLanes(d, squares)) - weight * residual * residual, 0.0)};
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(summarise_chunk);

void Summary::add_samples(std::span<const float> samples) {
  for (Index i = 0; i < std::ssize(samples); i += chunk_length) {
    const Summary chunk = HWY_DYNAMIC_DISPATCH(summarise_chunk)(
        samples.subspan(i, std::min(chunk_length, std::ssize(samples) - i)));
    if (chunk.count == 0) continue;
    const double share =
        static_cast<double>(chunk.count) / static_cast<double>(count + chunk.count);
    const double shift = chunk.mean - mean;
    squared_deviation_sum +=
        chunk.squared_deviation_sum + shift * shift * share * static_cast<double>(count);
    mean += shift * share;
    count += chunk.count;
    min = std::min(min, chunk.min);
    max = std::max(max, chunk.max);
  }
}

}  // namespace avrflow
#endif
