// The mapping between a recording's samples and its clock, for events and labels alike.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "nodes/contract/index.hpp"

namespace avrflow {

/// Thread-safe. The source extends it while reading. The result for a sample never changes once
/// that sample has been read, so output does not depend on the block size.
class Timeline {
 public:
  explicit Timeline(std::optional<StartTime> start = {}) : start_(start) {}

  const std::optional<StartTime>& get_start_time() const { return start_; }

  /// `sample` is `seconds` after the first sample, and later ones follow at the nominal rate.
  void add_anchor(Index sample, double seconds);
  /// The time of `sample` after the first sample, at the nominal `rate` between anchors.
  double get_seconds(Index sample, double rate) const;
  /// The inverse of `get_seconds`; returns a fractional sample index.
  double find_sample(double seconds, double rate) const;

  /// Records that the source skips `count` missing samples after stream index `index`.
  void add_skip(Index index, Index count);
  bool has_skips() const { return has_skips_; }
  /// The recording's sample at stream index `index`.
  Index get_sample(Index index) const;

  /// The source calls this at its end, with the number of stream indices.
  void set_length(Index length) { length_ = length; }
  std::optional<Index> get_length() const {
    return length_ < 0 ? std::nullopt : std::optional<Index>(length_);
  }

 private:
  struct Anchor {
    Index sample;
    double seconds;
  };
  struct Skip {
    Index index;
    Index total_count;  ///< Including all earlier skips.
  };

  std::optional<StartTime> start_;
  mutable std::mutex mutex_;
  std::vector<Anchor> anchors_{{0, 0}};
  std::vector<Skip> skips_{{-1, 0}};
  // Most recordings have no anchors or skips; these flags let their lookups avoid the lock.
  std::atomic<bool> has_anchors_ = false;
  std::atomic<bool> has_skips_ = false;
  std::atomic<Index> length_ = -1;
};

}  // namespace avrflow
