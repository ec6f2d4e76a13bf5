// Passes on selected events or intervals of a stream.
#pragma once

#include "nodes/contract/node.hpp"

namespace avrflow {

/// An interval is selected at its start, so this keeps the selected ones until they end.
class IntervalForwarder {
 public:
  explicit IntervalForwarder(bool has_intervals = false) : has_intervals_(has_intervals) {}

  /// Outputs `event`, which is one of the input's `events`, with the class `output_label`.
  void forward_event(Event event, int output_label, const Output& out) {
    if (has_intervals_) open_intervals_.emplace_back(event, output_label);
    event.label = output_label;
    out.events->push_back(event);
  }

  /// Outputs the ends that lie in `frames`. Call it after the tick's starts.
  void forward_ends(const Input& in, Range frames, const Output& out) {
    for (Event interval : in.intervals) {
      if (!frames.contains(interval.get_end() - 1)) continue;
      const auto open_interval =
          std::ranges::find(open_intervals_, interval.create_start_event(), &OpenInterval::first);
      if (open_interval == open_intervals_.end()) continue;
      interval.label = open_interval->second;
      out.events->push_back(interval.create_end_event());
      open_intervals_.erase(open_interval);
    }
  }

 private:
  using OpenInterval = std::pair<Event, int>;  ///< Its start event, and its output class.

  bool has_intervals_;
  std::vector<OpenInterval> open_intervals_;
};

}  // namespace avrflow
