// One input of a node: buffers the data, padded and aligned, until the node has consumed it.
#pragma once

#include "graphs/plan/plan.hpp"
#include "nodes/contract/records.hpp"

namespace avrflow {

class InputBuffer {
 public:
  InputBuffer(const Stage& stage, const StreamType& type);

  /// The number of free frames to reserve before a block for history; 0 for events and records.
  Index get_headroom() const;
  /// If `allow_borrowing` is set and the history fits in the block's headroom, copies the history
  /// there instead of copying the block. Call `detach_from_block` before the block is reused.
  void append_block(Block& block, bool allow_borrowing);
  void detach_from_block();
  /// Whether views point into the producer's block, and so stay valid until that is reused.
  bool is_borrowing() const { return borrowed_.data != nullptr; }
  /// The number of output frames, counted from 0, for which this input has enough data.
  Index get_ready_frame_count() const;
  bool has_ended() const { return ended_; }
  /// The input data, including context, for the output range `frames`.
  Input get_view(Range frames) const;
  /// Discards the data that only frames before `next_frame` need.
  void release_history(Index next_frame);

 private:
  SignalSpan extend_buffer(Index frame_count);
  void append_events(std::span<const Event> events);
  void append_records(std::span<const double> records);
  /// Pairs each end with its start. At the end of the stream, closes the open intervals.
  void append_boundaries(std::span<const Event> events);
  /// The range of recording samples that contains the input events for `frames`.
  Range get_sample_range(Range frames) const;

  Index before_;
  Index after_;
  Ratio hop_;
  Ratio step_;
  int channel_count_;  ///< 0 for events and records.
  bool has_intervals_;
  std::size_t field_count_ = 0;
  /// Set for records, unless the node is a sink, which takes all rows as they come.
  std::optional<RecordLocator> locator_;

  Index end_ = 0;
  bool ended_ = false;
  Signal buffer_;
  Signal spare_buffer_;
  SignalView borrowed_;
  Range buffered_range_;
  std::vector<Event> events_;
  std::vector<Event> intervals_;
  std::vector<Range> ignored_;
  std::vector<double> records_;
};

}  // namespace avrflow
