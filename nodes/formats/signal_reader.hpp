// Reading a recording of any format, in bounded memory.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "nodes/contract/param.hpp"
#include "nodes/contract/signal.hpp"
#include "nodes/contract/timeline.hpp"
#include "nodes/formats/input.hpp"

namespace avrflow {

class SignalReader {
 public:
  virtual ~SignalReader() = default;

  /// All signal channels in the file, excluding a time or index column.
  const std::vector<Channel>& get_channels() const { return channels_; }

  /// Fills the first frames of `out` in physical units, one channel per `channel_indices` entry.
  /// Returns the frame count, 0 only at the end. The channels must share one rate and be the same
  /// in every call. On a pipe it blocks for one frame, then returns all available frames.
  virtual Index read_frames(std::span<const int> channel_indices, SignalSpan out) = 0;

  /// Whether the next `read_frames` may block on its source.
  virtual bool is_live() const { return false; }
  /// Returns false if `read_frames` would still block after `timeout`.
  virtual bool wait_for_data(std::chrono::milliseconds /*timeout*/) { return true; }

  const std::optional<StartTime>& get_start_time() const { return start_time_; }
  /// For a format whose description is in another file. The channel count must stay the same.
  void set_metadata(std::vector<Channel> channels, StartTime start_time) {
    channels_ = std::move(channels);
    start_time_ = start_time;
  }
  /// Whether the samples have timestamps, which may drift from the nominal rate.
  virtual bool has_timestamps() const { return false; }
  /// From the first `read_frames` on, the reader adds that drift to `timeline`.
  void set_timeline(std::shared_ptr<Timeline> timeline) { timeline_ = std::move(timeline); }

  /// Returns an early sample at full precision; call it before the first `read_frames`. Returns
  /// nullopt past the end, or if the format has no look-ahead.
  virtual std::optional<double> peek_sample(int /*channel*/, Index /*sample*/) {
    return std::nullopt;
  }
  /// Returns a DC offset that float32 would lose precision on, or 0. Call it before `read_frames`.
  virtual double find_offset(int channel);
  /// Makes `read_frames` subtract that offset, and returns it.
  double remove_offset(int channel) { return channels_[channel].offset = find_offset(channel); }

  /// If the current gap is longer than `max_length` samples, skips the excess. Returns the number
  /// of samples skipped.
  Index shorten_gap(Index max_length);

 protected:
  void start_gap(Index length) { gap_length_ = remaining_gap_length_ = length; }
  bool is_in_gap() const { return remaining_gap_length_ > 0; }
  /// Fills the first frames of `out` with the remainder of the gap, and returns the frame count.
  Index fill_gap(SignalSpan out);

  std::vector<Channel> channels_;
  std::optional<StartTime> start_time_;
  std::shared_ptr<Timeline> timeline_;

 private:
  Index gap_length_ = 0;
  Index remaining_gap_length_ = 0;
};

/// Opens a file, or stdin for "-".
std::unique_ptr<SignalReader> open_signal(const std::string& path, const ReadOptions& options = {});

}  // namespace avrflow
