// Reads a signal and sets faulty samples to missing. It delays only samples that may start a fault.
#pragma once

#include "nodes/formats/recording/fault_detector.hpp"
#include "nodes/formats/signal_reader.hpp"

namespace avrflow {

class FaultFilter {
 public:
  FaultFilter() = default;
  /// `detectors[c]` is for channel c. Later channels pass unchanged.
  explicit FaultFilter(std::vector<FaultDetector> detectors) : detectors_(std::move(detectors)) {}

  /// Fills the first frames of `out`. Returns the frame count, which may be 0, or nullopt at the
  /// end. Calls `reader.read_frames` at most once.
  std::optional<Index> read_frames(SignalReader& reader, std::span<const int> channel_indices,
                                   SignalSpan out);

  /// Whether `read_frames` can return frames without calling the reader.
  bool has_decided_frames() const { return decided_count_ > 0; }
  Index get_buffered_count() const { return buffer_.get_view().range.size(); }
  /// False if the last frames returned are known to have no missing sample.
  bool may_have_gaps() const { return may_have_gaps_; }

  /// The faults found by the last `read_frames`, in channel order.
  std::vector<Fault> faults;

 private:
  /// Masks faults in `block` from `first_frame` on. Returns the count of trailing undecided frames.
  Index mask_faults(SignalSpan block, Index first_frame);
  /// Copies `frames` to `buffer_`, with capacity for `extra_count` more frames.
  SignalSpan buffer_frames(SignalView frames, Index extra_count = 0);

  std::vector<FaultDetector> detectors_;
  Signal buffer_;
  Signal scratch_buffer_;
  Index decided_count_ = 0;  ///< Decided frames at the start of `buffer_`.
  bool may_have_gaps_ = true;
  bool has_ended_ = false;
};

}  // namespace avrflow
