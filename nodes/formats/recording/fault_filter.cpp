#include "nodes/formats/recording/fault_filter.hpp"

namespace avrflow {

Index FaultFilter::mask_faults(SignalSpan block, Index first_frame) {
  Index undecided_count = 0;
  for (int c = 0; c < std::ssize(detectors_); ++c) {
    const std::size_t old_fault_count = faults.size();
    may_have_gaps_ |= detectors_[c].mask_faults(block[c].subspan(first_frame), faults);
    for (Fault& fault : std::span(faults).subspan(old_fault_count)) fault.channel = c;
    undecided_count = std::max(undecided_count, detectors_[c].get_undecided_count());
  }
  return undecided_count;
}

SignalSpan FaultFilter::buffer_frames(SignalView frames, Index extra_count) {
  const SignalSpan span =
      scratch_buffer_.reset_range(frames.channels, {0, frames.range.size() + extra_count});
  copy_frames(frames.renumber_frames(0), span);
  std::swap(buffer_, scratch_buffer_);
  return span;
}

std::optional<Index> FaultFilter::read_frames(SignalReader& reader,
                                              std::span<const int> channel_indices,
                                              SignalSpan out) {
  out = out.renumber_frames(0);
  faults.clear();
  const Index buffered_count = get_buffered_count();
  may_have_gaps_ = buffered_count > 0 || detectors_.empty();
  if (buffered_count == 0) {
    const Index count = has_ended_ ? 0 : reader.read_frames(channel_indices, out);
    if (count == 0) return std::nullopt;
    const Index decided_count = count - mask_faults(out.slice_frames({0, count}), 0);
    if (decided_count < count) buffer_frames(out.slice_frames({decided_count, count}));
    return decided_count;
  }
  if (decided_count_ == 0) {
    // Limit the total to the size of `out`, so that no decided frame is delayed to the next call.
    const SignalSpan combined =
        buffer_frames(buffer_.get_view(), std::max<Index>(1, out.range.size() - buffered_count));
    const Index end =
        buffered_count +
        reader.read_frames(channel_indices,
                           combined.slice_frames({buffered_count, combined.range.end}));
    buffer_.truncate_frames(end);
    has_ended_ = end == buffered_count;
    decided_count_ = has_ended_ ? end : end - mask_faults(buffer_.get_span(), buffered_count);
  }
  const Index count = std::min(decided_count_, out.range.size());
  copy_frames(buffer_.get_view(), out.slice_frames({0, count}));
  if (count > 0) buffer_frames(buffer_.get_view().slice_frames({count, get_buffered_count()}));
  decided_count_ -= count;
  return count;
}

}  // namespace avrflow
