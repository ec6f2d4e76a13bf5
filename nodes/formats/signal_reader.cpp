// The reader functions common to all formats.
#include "nodes/contract/limits.hpp"
#include "nodes/formats/binary/offset.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {

double SignalReader::find_offset(int channel) {
  return estimate_offset([&](Index sample) { return peek_sample(channel, sample); });
}

Index SignalReader::shorten_gap(Index max_length) {
  const Index excess_count = std::clamp<Index>(gap_length_ - max_length, 0, remaining_gap_length_);
  gap_length_ -= excess_count;
  remaining_gap_length_ -= excess_count;
  return excess_count;
}

Index SignalReader::fill_gap(SignalSpan out) {
  const Index count = std::min(remaining_gap_length_, out.range.size());
  fill_signal(out.renumber_frames(0).slice_frames({0, count}), missing);
  remaining_gap_length_ -= count;
  return count;
}

Index BlockReader::read_frames(std::span<const int> channel_indices, SignalSpan out) {
  out = out.renumber_frames(0);
  Index filled_count = 0;
  while (filled_count < out.range.end) {
    const SignalSpan unfilled = out.slice_frames({filled_count, out.range.end});
    if (is_in_gap()) {
      filled_count += fill_gap(unfilled);
    } else if (has_buffered_frames()) {
      const Index count =
          std::min(block_.get_view().range.end - block_position_, unfilled.range.size());
      copy_frames(block_.get_view(), unfilled.renumber_frames(block_position_)
                                         .slice_frames({block_position_, block_position_ + count}));
      block_position_ += count;
      filled_count += count;
    } else {
      if (filled_count > 0 && is_live()) break;
      block_position_ = 0;
      block_.truncate_frames(0);
      if (!decode_next_block(channel_indices)) break;
    }
  }
  return filled_count;
}

void check_channel_count(Index count, const SourceLocation& location) {
  if (count < 1)
    fail(location, "the file has no signal: channel count is {}, expected at least 1", count);
  if (count > limits::max_channels)
    fail(location,
         "the file has {} channels, and the limit is {}; an array must have shape (samples, "
         "channels), so it may need to be transposed",
         count, limits::max_channels);
}

std::vector<Channel> create_numbered_channels(Index count, std::optional<double> rate,
                                              std::optional<Index> sample_count) {
  std::vector<Channel> channels;
  for (Index c = 0; c < count; ++c) channels.push_back({std::to_string(c), "", rate, sample_count});
  return channels;
}

}  // namespace avrflow
