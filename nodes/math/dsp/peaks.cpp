#include "nodes/math/dsp/peaks.hpp"

#include <array>
#include <bit>
#include <cmath>
#include "nodes/contract/channels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/peaks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "nodes/math/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag d;
constexpr Index lanes = hn::MaxLanes(d);

/// Rows that each start at the same frame.
struct ZoneSums {
  const float* output;  ///< With 0 in place of missing samples.
  const float* sum;
  const float* strength;
};

/// Writes full vectors, so each row of `scratch` must be padded beyond signal.size().
ZoneSums sum_zones(std::span<const float> signal, Index zone, SignalSpan scratch) {
  const Index size = std::ssize(signal);
  float* const y = scratch[0].data();
  float* const sums = scratch[1].data();
  float* const strengths = scratch[2].data();
  for (Index j = 0; j < size; j += lanes)
    hn::StoreU(zero_missing_lanes(d, hn::LoadU(d, signal.data() + j)), d, y + j);
  for (Index j = zone; j < size - zone; j += lanes) {
    Vector total = hn::LoadU(d, y + j - zone);
    for (Index k = 1 - zone; k <= zone; ++k) total = hn::Add(total, hn::LoadU(d, y + j + k));
    hn::StoreU(total, d, sums + j);
    // An isolated spike gives every frame of its zone the same sum; adding y breaks the tie.
    hn::StoreU(hn::Add(total, hn::LoadU(d, y + j)), d, strengths + j);
  }
  return {y, sums, strengths};
}

/// Bit i is the result of `predicate` at position + i. Each call evaluates one vector.
template <class Test>
HWY_INLINE std::uint64_t compute_mask_64(Index position, Test predicate) {
  std::uint64_t mask = 0;
  for (Index i = 0; i < 64; i += lanes) {
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(d, predicate(position + i), bytes.data());
    mask |= (std::uint64_t{bytes[0]} | std::uint64_t{bytes[1]} << 8) << i;
  }
  return mask;
}

/// Whether `*candidate` is > the `behind` values before it and >= the `ahead` values after it.
HWY_INLINE bool is_window_maximum(const float* candidate, Index behind, Index ahead) {
  const Vector limit = hn::Set(d, *candidate);
  for (Index k = 0; k < std::max(behind, ahead); k += lanes) {
    const Index before = std::clamp<Index>(behind - k, 0, lanes);
    const Index after = std::clamp<Index>(ahead - k, 0, lanes);
    const auto earlier = hn::Ge(hn::LoadU(d, candidate - std::min(k + lanes, behind)), limit);
    const auto later = hn::Gt(hn::LoadU(d, candidate + 1 + std::min(k, ahead)), limit);
    if (!hn::AllFalse(d, hn::Or(hn::And(hn::FirstN(d, before), earlier),
                                hn::And(hn::FirstN(d, after), later))))
      return false;
  }
  return true;
}

/// Returns the centroid of the frames within `radius` of `*y`, as an offset in frames from `y`.
HWY_INLINE double compute_centroid(const float* y, Index radius) {
  double mass = 0;
  double moment = 0;
  for (Index k = -radius; k <= radius; ++k) {
    mass += std::max(y[k], 0.0F);
    moment += std::max(y[k], 0.0F) * static_cast<double>(k);
  }
  return mass > 0 && std::isfinite(mass) ? moment / mass : 0;
}

/// `signal` covers the searched frames plus the context that `window` requires.
void find_peaks(SignalView signal, int channel, PeakPicker::PeakWindow window, float threshold,
                Ratio step, SignalSpan scratch, std::vector<Event>& events) {
  const float* const x = signal[channel].data();
  // With zone 0 the sum equals the signal, and for threshold > 0 a NaN compares like a 0.
  const ZoneSums rows = window.zone == 0 && window.centroid == 0 && threshold > 0
                            ? ZoneSums{x, x, x}
                            : sum_zones(signal[channel], window.zone, scratch);
  const auto is_above_threshold = [&](Index j) HWY_ATTR {
    return hn::Ge(hn::LoadU(d, rows.sum + j), hn::Set(d, threshold));
  };
  const auto is_local_maximum = [&](Index j) HWY_ATTR {
    const float* const position = rows.strength + j;
    auto maximum_mask = is_above_threshold(j);
    if (window.behind)
      maximum_mask =
          hn::AndNot(hn::Ge(hn::LoadU(d, position - 1), hn::LoadU(d, position)), maximum_mask);
    if (window.ahead)
      maximum_mask =
          hn::AndNot(hn::Gt(hn::LoadU(d, position + 1), hn::LoadU(d, position)), maximum_mask);
    return maximum_mask;
  };
  const Index end = signal.range.size() - window.get_context_after();
  for (Index first = window.get_context_before(); first < end; first += 64) {
    auto any = is_above_threshold(first);
    for (Index i = lanes; i < 64; i += lanes) any = hn::Or(any, is_above_threshold(first + i));
    if (hn::AllFalse(d, any)) continue;
    for (std::uint64_t maximum_bits = compute_mask_64(first, is_local_maximum); maximum_bits;
         maximum_bits &= maximum_bits - 1) {
      const Index j = first + std::countr_zero(maximum_bits);
      if (j >= end || !is_window_maximum(rows.strength + j, window.behind, window.ahead) ||
          std::isnan(x[j]))
        continue;
      const double shift = window.centroid ? compute_centroid(rows.output + j, window.centroid) : 0;
      events.push_back({step.scale_index_nearest(signal.range.begin + j, shift * step.get_value()),
                        rows.sum[j], channel});
    }
  }
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(find_peaks);

Params PeakSettings::params() {
  return {
      param("level", level,
            "The detection threshold (minimum event score): one value, or one per class."),
      param("zone", zone,
            "The half-width of the window around a peak. The event's score is the sum over the "
            "window."),
      param("centroid", centroid,
            "The half-width of the window whose centroid is the event's position; by default, "
            "equal to zone."),
      param("spacing", spacing, "A peak is suppressed if a stronger one is within this distance."),
      param("ahead", ahead, "The look-ahead for peak suppression; by default, equal to spacing."),
      param(
          "calibration", calibration,
          "Maps the sum to a probability, which is then the score: one mapping, or one per class."),
      param("groups", groups,
            "A number for each class, or one for all. Classes with the same number exclude each "
            "other. By default all are independent."),
      param("exclusion", exclusion,
            "An event is suppressed if one of another class in its group has a higher score, and "
            "lies within this distance."),
  };
}

PeakPicker::PeakPicker(const PeakSettings& settings, const StreamType& in)
    : window_{in.clock.whole_frames(settings.zone.value_or(Duration{})),
              in.clock.whole_frames(settings.spacing.value_or(Duration{})),
              in.clock.whole_frames(settings.ahead.value_or(settings.spacing.value_or(Duration{}))),
              in.clock.whole_frames(
                  settings.centroid.value_or(settings.zone.value_or(Duration{})))},
      calibrations_(settings.calibration.value_or(std::vector<Calibration>{})) {
  if (!calibrations_.empty())
    check_value_count("calibration", calibrations_.size(), in.width(), "class");
}

void PeakPicker::find_events(SignalView signal, int channel, Range frames, float threshold,
                             Ratio step, std::vector<Event>& events) {
  if (calibrations_.empty())
    return find_sum_peaks(signal, channel, frames, threshold, step, events);
  const Calibration& calibration = calibrations_[channel % calibrations_.size()];
  const auto old_count = std::ssize(events);
  // The sum's threshold is slightly lower, so that rounding cannot lose an event.
  find_sum_peaks(signal, channel, frames,
                 static_cast<float>(calibration.compute_sum(0.9999 * threshold)), step, events);
  for (Event& event : std::span(events).subspan(old_count))
    event.score = static_cast<float>(calibration.compute_probability(event.score));
  events.erase(std::remove_if(events.begin() + old_count, events.end(),
                              [&](const Event& event) { return event.score < threshold; }),
               events.end());
}

void PeakPicker::find_sum_peaks(SignalView signal, int channel, Range frames, float threshold,
                                Ratio step, std::vector<Event>& events) {
  // Process in blocks, so that `scratch_` stays in cache.
  const Index block_size = std::max<Index>(2048, 4 * (get_context_before() + get_context_after()));
  const SignalSpan scratch = scratch_.reset_range(
      3, {-get_context_before(), block_size + get_context_after() + Signal::padding_count});
  for (Index first = frames.begin; first < frames.end; first += block_size) {
    const Range input_range{first - get_context_before(),
                            std::min(first + block_size, frames.end) + get_context_after()};
    HWY_DYNAMIC_DISPATCH(find_peaks)
    (signal.slice_frames(input_range), channel, window_, threshold, step, scratch, events);
  }
}

}  // namespace avrflow
#endif
