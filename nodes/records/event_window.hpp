// The frames of a signal around an event.
#pragma once

#include "nodes/contract/stream.hpp"

namespace avrflow {

class EventWindow {
 public:
  EventWindow() = default;
  EventWindow(const Clock& clock, Duration before_event, Duration after_event)
      : before(clock.whole_frames(before_event)),
        after(clock.whole_frames(after_event)),
        frames_per_sample_(clock.step.get_inverse()) {}

  Index find_nearest_frame(const Event& event) const {
    return frames_per_sample_.scale_index_nearest(event.sample);
  }
  Range get_frames(const Event& event) const {
    return {find_nearest_frame(event) - before, find_nearest_frame(event) + after + 1};
  }
  /// The frames inside `interval`, and the margins.
  Range get_interval_frames(const Event& interval) const {
    return {frames_per_sample_.scale_index_ceil(interval.sample) - before,
            frames_per_sample_.scale_index_ceil(interval.get_end()) + after};
  }
  /// An event between two frames may be rounded to one after its tick.
  Index get_context_after() const {
    return after + (frames_per_sample_ == Ratio{} ? 0 : frames_per_sample_.scale_index_ceil(1));
  }

  Index before = 0;
  Index after = 0;

 private:
  Ratio frames_per_sample_;
};

}  // namespace avrflow
