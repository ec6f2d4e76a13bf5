#include "nodes/math/dsp/gaps.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/gaps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns the first index from `position` where isnan(sample) == is_missing, or samples.size().
template <bool is_missing>
HWY_INLINE Index find_first_sample(std::span<const float> samples, Index position) {
  const hn::CappedTag<float, 16> d;
  const Index lanes = hn::Lanes(d);
  const Index size = std::ssize(samples);
  const auto load_vector = [&](Index v) HWY_ATTR {
    return hn::LoadU(d, samples.data() + position + v * lanes);
  };
  // A sum is NaN if any term is, so one test covers four vectors.
  for (; is_missing && position + 4 * lanes <= size; position += 4 * lanes) {
    const auto sum =
        hn::Add(hn::Add(load_vector(0), load_vector(1)), hn::Add(load_vector(2), load_vector(3)));
    if (!hn::AllTrue(d, hn::Eq(sum, sum))) break;
  }
  for (; position + lanes <= size; position += lanes) {
    const auto present = hn::Eq(load_vector(0), load_vector(0));
    const Index lane = hn::FindFirstTrue(d, is_missing ? hn::Not(present) : present);
    if (lane >= 0) return position + lane;
  }
  while (position < size && std::isnan(samples[position]) != is_missing) ++position;
  return position;
}

Range find_gap(std::span<const float> samples, Index from) {
  const Index begin = find_first_sample<true>(samples, from);
  return {begin, find_first_sample<false>(samples, begin)};
}

Index find_change(std::span<const float> samples, Index position, float value) {
  const hn::CappedTag<float, 16> d;
  const Index lanes = hn::Lanes(d);
  while (position + lanes <= std::ssize(samples) &&
         hn::AllTrue(d, hn::Eq(hn::LoadU(d, &samples[position]), hn::Set(d, value))))
    position += lanes;
  while (position < std::ssize(samples) && samples[position] == value) ++position;
  return position;
}

/// Whether `count` samples at `x` are in [low, high], with no group of 8 equal to the next sample.
template <int count>
HWY_INLINE bool is_varying(const float* x, float low, float high) {
  const hn::CappedTag<float, std::min(count, 16)> d;
  auto in_range = hn::FirstN(d, count);
  std::uint64_t repeat_mask = 0;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto v = hn::LoadU(d, x + i);
    in_range = hn::And(in_range, hn::And(hn::Ge(v, hn::Set(d, low)), hn::Le(v, hn::Set(d, high))));
    std::uint64_t bits = 0;
    hn::StoreMaskBits(d, hn::Eq(v, hn::LoadU(d, x + i + 1)),
                      reinterpret_cast<std::uint8_t*>(&bits));
    repeat_mask |= bits << i;
  }
  // The standard zero-byte bit test, applied to ~repeat_mask.
  constexpr std::uint64_t ones = 0x0101010101010101;
  return hn::AllTrue(d, in_range) && ((~repeat_mask - ones) & repeat_mask & ones << 7) == 0;
}

Index find_anomaly(std::span<const float> samples, Index position, float low, float high) {
  while (position + 64 < std::ssize(samples) && is_varying<64>(&samples[position], low, high))
    position += 64;
  while (position + 8 < std::ssize(samples) && is_varying<8>(&samples[position], low, high))
    position += 8;
  return position;
}

void replace_non_finite(std::span<float> samples) {
  const hn::CappedTag<float, 16> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto replace_values = [](std::span<float> block) HWY_ATTR {
    for (float& x : block) x = std::abs(x) <= std::numeric_limits<float>::max() ? x : missing;
  };
  // Reading is cheaper than writing, and a finite sum has only finite terms.
  for (; samples.size() >= 4 * lanes; samples = samples.subspan(4 * lanes)) {
    const auto load_vector = [&](std::size_t v)
                                 HWY_ATTR { return hn::LoadU(d, &samples[v * lanes]); };
    const auto sum =
        hn::Add(hn::Add(load_vector(0), load_vector(1)), hn::Add(load_vector(2), load_vector(3)));
    if (!hn::AllTrue(d, hn::IsFinite(sum))) replace_values(samples.first(4 * lanes));
  }
  replace_values(samples);
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(find_gap);
HWY_EXPORT(find_change);
HWY_EXPORT(find_anomaly);
HWY_EXPORT(replace_non_finite);

Index find_different_sample(std::span<const float> samples, Index from, float value) {
  return HWY_DYNAMIC_DISPATCH(find_change)(samples, from, value);
}

Index skip_varying_samples(std::span<const float> samples, Index from, float low, float high) {
  return HWY_DYNAMIC_DISPATCH(find_anomaly)(samples, from, low, high);
}

Range find_next_gap(std::span<const float> samples, Index from) {
  return HWY_DYNAMIC_DISPATCH(find_gap)(samples, from);
}

Range find_next_all_missing_range(SignalView signal, Index from) {
  const Index origin = signal.range.begin;
  while (from < signal.range.end) {
    Range run{from - origin, signal.range.size()};
    for (int c = 0; c < signal.channels && !run.empty(); ++c)
      run = find_next_gap(signal[c].first(run.end), run.begin);
    if (!run.empty()) return {origin + run.begin, origin + run.end};
    from = origin + run.end;
  }
  return {from, from};
}

void mark_non_finite_missing(std::span<float> samples) {
  HWY_DYNAMIC_DISPATCH(replace_non_finite)(samples);
}

void fill_gaps_from_centre(std::span<float> window, Index centre) {
  for (Index i = centre - 1; i >= 0; --i)
    if (std::isnan(window[i])) window[i] = window[i + 1];
  for (Index i = centre + 1; i < std::ssize(window); ++i)
    if (std::isnan(window[i])) window[i] = window[i - 1];
}

GapFiller::FilledSamples GapFiller::operator()(std::span<const float> samples) {
  // Reserved even without a gap, so that the first one in a long stream allocates nothing.
  behind_.reserve(samples.size() + Signal::padding_count);
  ahead_.reserve(samples.size() + Signal::padding_count);
  Range gap = find_next_gap(samples);
  if (gap.empty()) return {samples.data(), samples.data()};

  for (std::vector<float>* side : {&behind_, &ahead_}) {
    side->assign(samples.begin(), samples.end());
    side->resize(samples.size() + Signal::padding_count);
  }
  for (; !gap.empty(); gap = find_next_gap(samples, gap.end)) {
    std::fill_n(&behind_[gap.begin], gap.size(), behind_[gap.end]);
    std::fill_n(&ahead_[gap.begin], gap.size(), gap.begin > 0 ? samples[gap.begin - 1] : 0);
  }
  return {behind_.data(), ahead_.data()};
}

}  // namespace avrflow
#endif
