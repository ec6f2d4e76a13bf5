#include "nodes/contract/index.hpp"

#include <cmath>

#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/contract/timeline.hpp"

namespace avrflow {

double Clock::convert_to_frames(Duration duration) const {
  if (!duration.in_seconds) return duration.amount / static_cast<double>(stride);
  if (!rate)
    fail(
        "duration {} s needs a sample rate, but the recording has none: set {}, or specify the "
        "duration in samples",
        duration.amount, Setting{"rate"});
  return duration.amount * *get_frame_rate();
}

Index Clock::whole_frames(Duration duration) const {
  return std::llround(std::min(convert_to_frames(duration), 1e15));
}

Index Clock::get_sample(Index position) const {
  return timeline ? timeline->get_sample(position) : position;
}

double Clock::get_seconds(Index sample, double offset) const {
  const double rate_hz = rate.value_or(NAN);
  return offset / rate_hz + (timeline ? timeline->get_seconds(sample, rate_hz)
                                      : static_cast<double>(sample) / rate_hz);
}

}  // namespace avrflow
