// Stream indices, and their conversion to recording samples and to time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

namespace avrflow {

/// An absolute frame index. Output i is aligned with input i, regardless of processing latency.
using Index = std::int64_t;

/// The half-open frame interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(Index i) const { return begin <= i && i < end; }
  Range clip_to_range(Range bounds) const {
    const Index first = std::max(begin, bounds.begin);
    return {first, std::max(first, std::min(end, bounds.end))};
  }
  bool operator==(const Range&) const = default;
};

/// An exact positive fraction, so that positions never drift in a long stream.
struct Ratio {
  Index num = 1;
  Index den = 1;

  /// floor(i * num / den), also for negative i.
  Index scale_index_floor(Index i) const {
    if (den == 1) return i * num;
    const Index remainder = ((i % den) + den) % den;
    return (i - remainder) / den * num + remainder * num / den;
  }
  Index scale_index_ceil(Index i) const { return -scale_index_floor(-i); }
  /// i * num / den + shift, as the nearest integer and the remainder from -0.5 to 0.5.
  std::pair<Index, double> scale_index_exact(Index i, double shift = 0) const {
    // Only the fractional part is computed in floating point.
    const double excess = (den == 1 ? 0 : static_cast<double>(i % den * num % den) / den) + shift;
    const double rounded_excess = std::floor(excess + 0.5);
    return {scale_index_floor(i) + static_cast<Index>(rounded_excess), excess - rounded_excess};
  }
  Index scale_index_nearest(Index i, double shift = 0) const {
    return scale_index_exact(i, shift).first;
  }
  double get_value() const { return static_cast<double>(num) / static_cast<double>(den); }
  Ratio get_inverse() const { return {den, num}; }
  Ratio operator*(Ratio other) const {
    const Index divisor = std::gcd(num * other.num, den * other.den);
    return {num * other.num / divisor, den * other.den / divisor};
  }
  bool operator==(const Ratio&) const = default;
};

/// "50ms" or "0.05s"; a number without a unit is a sample count.
struct Duration {
  double amount = 0;
  bool in_seconds = false;
};

/// Times of at least this many seconds are Unix times: no recording lasts 10 years.
inline constexpr double min_unix_time = 3.2e8;
inline constexpr double seconds_per_day = 86400;

/// The time of a recording's first sample, on the recording's own clock.
struct StartTime {
  double seconds = 0;
  bool is_ambiguous = false;    ///< The day and the month of its date may be swapped.
  bool is_utc = false;          ///< Otherwise its time zone is unknown.
  bool is_time_of_day = false;  ///< It was written as hours, minutes and seconds.

  bool has_date() const { return seconds >= min_unix_time; }
};

class Timeline;

/// Frame i of a stream is aligned with sample i * step of the recording.
struct Clock {
  std::optional<double> rate;                ///< The recording's samples per second.
  Ratio step;                                ///< The recording's samples per frame.
  Index stride = 1;                          ///< Samples per frame, counted after any resampling.
  std::shared_ptr<const Timeline> timeline;  ///< Null if time = sample / rate.

  std::optional<double> get_frame_rate() const {
    return rate ? std::optional(*rate / step.get_value()) : std::nullopt;
  }
  /// The clock of a stream with one frame per `hop` frames of this clock.
  Clock create_decimated_clock(Index hop) const {
    return {rate, step * Ratio{hop, 1}, stride * hop, timeline};
  }
  /// The clock for events, whose positions are always in recording samples.
  Clock create_event_clock() const { return {.rate = rate, .timeline = timeline}; }
  /// Throws if `duration` is in seconds and `rate` is unknown.
  double convert_to_frames(Duration duration) const;
  /// `convert_to_frames`, rounded to the nearest integer.
  Index whole_frames(Duration duration) const;
  /// The recording's sample index for an event at `position`. They differ after a skipped gap.
  Index get_sample(Index position) const;
  /// The time of `sample` + `offset` after the recording's first sample; NaN if `rate` is unknown.
  double get_seconds(Index sample, double offset = 0) const;
  bool operator==(const Clock& other) const {
    return rate == other.rate && step == other.step && stride == other.stride;
  }
};

/// Appends `range`, or merges it into the last one if they touch. Requires non-decreasing `begin`.
inline void add_range(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && range.begin <= ranges.back().end)
    ranges.back().end = std::max(ranges.back().end, range.end);
  else
    ranges.push_back(range);
}

}  // namespace avrflow
