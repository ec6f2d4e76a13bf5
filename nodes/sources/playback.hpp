// Streams a recording into a graph: its signal, and the labels up to the current position.
#pragma once

#include "nodes/contract/node.hpp"
#include "nodes/formats/recording/fault_filter.hpp"
#include "nodes/formats/recording/gap_log.hpp"
#include "nodes/formats/recording/recording.hpp"
#include "nodes/sources/label_track.hpp"
#include "nodes/sources/stall_monitor.hpp"

namespace avrflow {

class Playback : public Source {
 public:
  /// If `use_labels` is false, labels are neither loaded nor output.
  Playback(Recording& recording, bool use_labels)
      : recording_(recording), use_labels_(use_labels) {}

  Shape prepare(const Context& context) override;
  std::vector<double> adapt_to_consumers(ConsumerProperties consumers) override;
  SupplyResult supply_frames(Range frames, std::span<const Output> out) override;

 private:
  bool is_full_recording() const {
    return recording_.get_extent().size() == std::numeric_limits<Index>::max();
  }
  void skip_to_extent();
  void skip_long_gap(Index position);
  std::optional<Index> read_frames(SignalSpan out, std::vector<Event>& events);
  void report_warnings(Index sample_count) const;

  Recording& recording_;
  bool use_labels_;
  ConsumerProperties consumers_;
  Clock clock_;
  std::shared_ptr<Timeline> timeline_;
  std::shared_ptr<SignalReader> reader_;
  std::vector<int> channel_indices_;  ///< The signal's channels, and then any label channel.
  FaultFilter filter_;
  Signal read_buffer_;
  std::vector<LabelTrack> label_tracks_;  ///< The recording's own labels, then any extra ones.
  std::vector<Range> gaps_;
  Index skipped_count_ = 0;     ///< The number of recording samples skipped so far.
  Index label_run_length_ = 0;  ///< The length of the current run of 1s in the label channel.
  std::optional<StallMonitor> stall_monitor_;
  std::optional<GapLog> gap_log_;
};

}  // namespace avrflow
