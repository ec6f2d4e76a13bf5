// Turns the probabilities of being inside an interval, and of its boundaries, into intervals.
#pragma once

#include "nodes/contract/stream.hpp"
#include "nodes/math/intervals/interval_settings.hpp"
#include "nodes/math/intervals/path_search.hpp"

namespace avrflow {

/// The samples by which the labels of starts and ends are shifted, so that their frame is the first
/// one after the boundary. `step` is in samples per frame.
inline Index get_boundary_shift(Ratio step) { return step.num / step.den / 2; }

/// Outputs the start and end events of a stream of intervals. It follows the best path of a
/// PathSearch, and fixes each part of that after a bounded delay.
class IntervalDecoder {
 public:
  /// `in` is the type of the signal that `decode_frames` receives.
  IntervalDecoder(const IntervalSettings& settings, const StreamType& in);

  int get_class_count() const { return class_count_; }
  Index get_context_before() const { return lag_ + zone_; }
  Index get_context_after() const { return zone_; }
  /// The maximum number of frames by which an event precedes the frames that it is output for.
  Index get_lag() const { return lag_ + zone_ + 1 + step_.get_inverse().scale_index_floor(1); }

  /// `frames` must follow those of the previous call. `signal` includes their context.
  void decode_frames(SignalView signal, Range frames, std::vector<Event>& events);
  /// Closes the open intervals at `end_sample` or, by default, after the sample of the last frame.
  void close_intervals(SignalView signal, std::vector<Event>& events,
                       std::optional<Index> end_sample = {});

 private:
  /// Classes that exclude each other.
  struct Group {
    std::vector<int> classes;
    PathSearch search;
    std::optional<Event> open_interval;
    Index min_sample = 0;  ///< Of the next boundary.
  };

  void compute_evidence(SignalView signal, Range frames);
  void add_present_frames(SignalView signal, Range frames, std::vector<Event>& events);
  /// Outputs the boundaries of the best path from `decided_end_` up to `end`.
  void decide_frames(SignalView signal, Index end, std::vector<Event>& events);
  /// Ends the group's open interval at `frame`, and opens `next` there if it has a class.
  void add_boundary(SignalView signal, Group& group, Index frame, PathSearch::Span next,
                    std::vector<Event>& events) const;
  void end_interval(Group& group, Index sample, std::vector<Event>& events) const;
  Index locate_boundary(SignalView signal, Index frame, int ending_class, int starting_class) const;
  float compute_score(SignalView signal, int class_index, Range frames) const;
  bool is_accepted(const Event& interval) const;

  IntervalSettings settings_;
  Ratio step_;
  int class_count_;
  Index zone_;
  Index lag_;
  Index decision_period_;
  std::vector<Group> groups_;
  Range run_;  ///< The frames since the last gap.
  Index decided_end_ = 0;

  Signal evidence_;
  std::vector<PathSearch::Evidence> group_evidence_;
};

/// Returns the intervals of a complete signal.
std::vector<Event> decode_intervals(const IntervalSettings& settings, const StreamType& type,
                                    SignalView signal);

}  // namespace avrflow
