// Finds the gaps in a signal as it is read, and reports gaps and faults as warnings.
#pragma once

#include <map>
#include <string>

#include <chrono>
#include "nodes/formats/recording/fault_detector.hpp"

namespace avrflow {

class GapLog {
 public:
  /// Models interpolate gaps of up to this many samples, so labels in them still count.
  static constexpr Index max_interpolated_length = 4;

  /// A gap in a live stream is also reported when it starts.
  GapLog(std::string path, bool is_live) : path_(std::move(path)), is_live_(is_live) {}

  /// Records the missing samples of `signal`, whose frame i is sample i + `sample_offset` of the
  /// recording. Appends to `ignored` each range that is missing in all channels and longer than
  /// `max_interpolated_length`; it starts at most that many frames before `signal`.
  void scan_block(SignalView signal, Index sample_offset, std::vector<Range>& ignored);
  void add_missing(Range samples);
  void add_fault(const Fault& fault) {
    faults_[{fault.channel, fault.type}].add_range(fault.range);
  }
  void report_gaps(const std::vector<std::string>& channel_names) const;

 private:
  /// Counts ranges, and keeps the first few.
  struct RangeList {
    /// Merges `range` into the last range if they overlap or are adjacent.
    void add_range(Range range);
    std::string format_ranges() const;

    std::vector<Range> first_ranges;
    Range last_range{-1, -1};
    Index range_count = 0;
    Index sample_count = 0;
  };

  std::string path_;
  bool is_live_;
  Index announced_gap_count_ = 0;
  std::chrono::steady_clock::time_point last_warning_time_;
  RangeList missing_;
  std::map<std::pair<int, Fault::Type>, RangeList> faults_;  ///< By channel and type.
  Range all_missing_range_;                     ///< The latest range missing in all channels.
  std::vector<std::pair<Index, int>> changes_;  ///< Frame, and +1 or -1 missing channels.
};

}  // namespace avrflow
