// Samples in memory: float32, each channel contiguous in time, addressed by absolute frame.
#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "nodes/contract/index.hpp"

namespace avrflow {

/// Represents a missing sample in every format, and every sample outside the recording.
inline constexpr float missing = std::numeric_limits<float>::quiet_NaN();

/// A non-owning view of a frame range of a signal.
template <class Sample>
struct Planar {
  Sample* data = nullptr;
  Index pitch = 0;  ///< Stride between channels, in samples.
  int channels = 0;
  Range range;

  Sample* at(int channel, Index frame) const {
    return data + channel * pitch + (frame - range.begin);
  }
  std::span<Sample> operator[](int channel) const {
    return {at(channel, range.begin), static_cast<std::size_t>(range.size())};
  }
  Planar slice_frames(Range subrange) const {
    return {at(0, subrange.begin), pitch, channels, subrange};
  }
  /// The same samples, numbered from `first`.
  Planar renumber_frames(Index first) const {
    return {data, pitch, channels, {first, first + range.size()}};
  }
  operator Planar<const Sample>() const { return {data, pitch, channels, range}; }
};

using SignalView = Planar<const float>;
using SignalSpan = Planar<float>;

/// Copies the frames in the intersection of the two ranges.
inline void copy_frames(SignalView source, SignalSpan destination) {
  const Range overlap = source.range.clip_to_range(destination.range);
  if (overlap.empty()) return;
  for (int c = 0; c < destination.channels; ++c)
    std::copy_n(source.at(c, overlap.begin), overlap.size(), destination.at(c, overlap.begin));
}

inline void fill_signal(SignalSpan signal, float value) {
  for (int c = 0; c < signal.channels; ++c)
    std::fill_n(signal[c].data(), signal.range.size(), value);
}

/// Owns samples. Its capacity never shrinks, so reuse does not allocate.
class Signal {
 public:
  /// SIMD code may read, but not write, this many samples past the end of a view of a Signal.
  static constexpr Index padding_count = 64;

  Signal() = default;
  Signal(int channels, Range range) { reset_range(channels, range); }

  /// Resizes to `channels` and `range`; the sample values are unspecified.
  SignalSpan reset_range(int channels, Range range) {
    channel_count_ = channels;
    range_ = range;
    // The extra cache line avoids cache set conflicts between channels of power-of-two length.
    pitch_ = (range.size() + 31) / 16 * 16;
    const auto size = static_cast<std::size_t>(pitch_ * channels + padding_count);
    if (size > samples_.size()) samples_.resize(size);
    return get_span();
  }
  /// Keeps the frames before `end`.
  void truncate_frames(Index end) { range_.end = end; }

  SignalSpan get_span() { return {samples_.data(), pitch_, channel_count_, range_}; }
  SignalView get_view() const { return {samples_.data(), pitch_, channel_count_, range_}; }

 private:
  std::vector<float> samples_;
  Index pitch_ = 0;
  int channel_count_ = 0;
  Range range_;
};

}  // namespace avrflow
