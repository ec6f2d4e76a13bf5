// A SignalReader for samples in memory.
#pragma once

#include "nodes/formats/signal_reader.hpp"

namespace avrflow {

class MemoryReader : public SignalReader {
 public:
  /// Consumes `unread_samples` from the front; the caller may refill it between reads. The caller
  /// also subtracts `offsets`, if they are to be removed.
  explicit MemoryReader(std::shared_ptr<SignalView> unread_samples,
                        const std::vector<std::string>& names = {},
                        std::vector<double> offsets = {})
      : unread_samples_(std::move(unread_samples)), offsets_(std::move(offsets)) {
    for (int c = 0; c < unread_samples_->channels; ++c)
      channels_.push_back({.name = c < std::ssize(names) ? names[c] : std::to_string(c)});
    if (unread_samples_->range.empty()) return;
    for (Channel& channel : channels_) channel.sample_count = unread_samples_->range.size();
  }

  double find_offset(int channel) override { return offsets_.empty() ? 0 : offsets_[channel]; }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    const Index count = std::min(out.range.size(), unread_samples_->range.size());
    for (int c = 0; c < out.channels; ++c)
      std::ranges::transform(
          (*unread_samples_)[channel_indices[c]].first(count), out[c].begin(),
          [](float x) { return std::abs(x) <= std::numeric_limits<float>::max() ? x : missing; });
    *unread_samples_ = unread_samples_->slice_frames(
        {unread_samples_->range.begin + count, unread_samples_->range.end});
    return count;
  }

 private:
  std::shared_ptr<SignalView> unread_samples_;
  std::vector<double> offsets_;
};

}  // namespace avrflow
