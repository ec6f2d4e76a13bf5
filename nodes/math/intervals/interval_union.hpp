// Joins intervals that overlap or lie close together.
#pragma once

#include "nodes/contract/stream.hpp"

namespace avrflow {

/// Outputs the start and end events of one class. A union has the score of its first interval.
class IntervalUnion {
 public:
  explicit IntervalUnion(Index max_gap) : max_gap_(max_gap) {}

  /// The starts must not decrease.
  void add_interval(const Event& interval, std::vector<Event>& events) {
    advance_to_sample(interval.sample, events);
    if (!union_) events.push_back(union_.emplace(interval).create_start_event());
    union_->length = std::max(union_->length, interval.get_end() - union_->sample);
  }

  /// Declares that no interval starts before `sample` any more.
  void advance_to_sample(Index sample, std::vector<Event>& events) {
    if (!union_ || sample <= union_->get_end() + max_gap_) return;
    events.push_back(union_->create_end_event());
    union_.reset();
  }

 private:
  Index max_gap_;
  std::optional<Event> union_;
};

}  // namespace avrflow
