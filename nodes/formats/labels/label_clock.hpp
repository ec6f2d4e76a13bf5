// Converts label times to sample indices, using the recording's timeline.
#pragma once

#include "nodes/formats/labels/label_list.hpp"

namespace avrflow {

class LabelClock {
 public:
  enum class TimeBase {
    start,       ///< Times are relative to the first sample.
    unknown,     ///< Numbers, relative to the first sample or on the recording's clock.
    clock_time,  ///< Like `unknown`, for times such as 10:00:05, which may be times of day.
  };

  /// `times` holds all of the recording's label times in seconds, and determines the origin. Throws
  /// if both origins are consistent with `times`, or neither is.
  LabelClock(LabelList& list, std::span<const double> times, TimeBase time_base,
             const SourceLocation& file);

  /// Returns the sample index nearest to `time`. Throws at `location` if it is out of range.
  Index find_sample(double time, const SourceLocation& location) const;

 private:
  /// Seconds since the first sample, whose time on the labels' clock is `origin`.
  double get_elapsed_time(double time, double origin) const;
  void choose_origin(const LabelOptions& options, std::span<const double> times, double duration,
                     const SourceLocation& file);

  double rate_;
  TimeBase time_base_;
  double origin_ = 0;
  std::shared_ptr<const Timeline> timeline_;
};

}  // namespace avrflow
