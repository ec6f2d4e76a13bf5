#include "graphs/run/input_buffer.hpp"

#include <utility>

#include "nodes/contract/index.hpp"

namespace avrflow {
namespace {

/// The number of multiples of `step` within the first `frame_count` frames.
Index count_multiples(Ratio step, Index frame_count) {
  return frame_count ? step.get_inverse().scale_index_floor(frame_count - 1) + 1 : 0;
}

template <class Events>
auto find_first_event_from(Events& events, Index sample) {
  return std::ranges::lower_bound(events, sample, {}, &Event::sample);
}

}  // namespace

InputBuffer::InputBuffer(const Stage& stage, const StreamType& type)
    : before_(stage.shape.is_context_applied(type) ? stage.shape.before : 0),
      after_(stage.shape.is_context_applied(type) ? stage.shape.after : 0),
      hop_(stage.shape.hop),
      step_(stage.input_step),
      channel_count_(type.has_samples() ? type.width() : 0),
      has_intervals_(type.has_intervals),
      buffered_range_{-before_, -before_} {
  if (channel_count_) fill_signal(extend_buffer(before_), missing);
  if (type.kind != Kind::records || stage.shape.out.empty()) return;
  field_count_ = type.names.size();
  locator_.emplace(type);
}

SignalSpan InputBuffer::extend_buffer(Index frame_count) {
  const Range added{buffered_range_.end, buffered_range_.end + frame_count};
  if (added.end > buffer_.get_view().range.end || buffer_.get_view().channels == 0) {
    // Reserve twice the retained length, so that small blocks rarely cause a copy of the history.
    const Index capacity = 2 * std::max(buffered_range_.size(), before_ + after_) + frame_count;
    const SignalSpan new_buffer = spare_buffer_.reset_range(
        channel_count_, {buffered_range_.begin, buffered_range_.begin + capacity});
    if (!buffered_range_.empty())
      copy_frames(buffer_.get_view().slice_frames(buffered_range_), new_buffer);
    std::swap(buffer_, spare_buffer_);
  }
  buffered_range_.end = added.end;
  return buffer_.get_span().slice_frames(added);
}

Index InputBuffer::get_headroom() const {
  // A multiple of the cache line size, with a margin for an input that runs ahead of another.
  return channel_count_ ? (before_ + after_ + hop_.scale_index_ceil(1) + 64) / 16 * 16 : 0;
}

void InputBuffer::append_block(Block& block, bool allow_borrowing) {
  if (ended_) return;
  end_ = block.range.end;
  ended_ = block.is_last;
  if (channel_count_ && allow_borrowing && !ended_ &&
      block.signal.get_view().range.begin <= buffered_range_.begin) {
    if (!buffered_range_.empty())
      copy_frames(buffer_.get_view().slice_frames(buffered_range_), block.signal.get_span());
    borrowed_ = block.signal.get_view();
    buffered_range_.end = end_;
  } else if (channel_count_) {
    if (!block.range.empty())
      copy_frames(block.signal.get_view().slice_frames(block.range),
                  extend_buffer(block.range.size()));
    if (ended_) fill_signal(extend_buffer(after_), missing);
  }
  has_intervals_ ? append_boundaries(block.events) : append_events(block.events);
  append_records(block.records);
  for (const Range range : block.ignored) add_range(ignored_, range);
}

// A label that is used as a point may still have a known length.
void InputBuffer::append_events(std::span<const Event> events) {
  events_.insert(events_.end(), events.begin(), events.end());
  std::ranges::copy_if(events, std::back_inserter(intervals_),
                       [](const Event& event) { return event.length > 0; });
}

void InputBuffer::append_records(std::span<const double> records) {
  records_.insert(records_.end(), records.begin(), records.end());
  for (; locator_ && !records.empty(); records = records.subspan(field_count_))
    events_.push_back(locator_->locate_record(records));
}

void InputBuffer::append_boundaries(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.length == 0) {
      events_.push_back(event);
      intervals_.emplace_back(event).length = Event::open_length;
      continue;
    }
    const Index start = event.sample + 1 - event.length;
    const auto interval = std::find_if(
        find_first_event_from(intervals_, start), intervals_.end(), [&](const Event& candidate) {
          return candidate.label == event.label && candidate.length == Event::open_length;
        });
    if (interval == intervals_.end() || interval->sample != start)
      fail("the interval that ends at sample {} has no start event", event.sample);
    interval->length = event.length;
  }
  if (!ended_) return;
  for (Event& interval : intervals_)
    interval.length = std::min(interval.length, end_ - interval.sample);
}

void InputBuffer::detach_from_block() {
  if (!borrowed_.data) return;
  const Index retained_frame_count = buffered_range_.size();
  buffered_range_.end = buffered_range_.begin;
  copy_frames(std::exchange(borrowed_, {}), extend_buffer(retained_frame_count));
}

Index InputBuffer::get_ready_frame_count() const {
  const Index started_frame_count =
      count_multiples(hop_, channel_count_ ? end_ : count_multiples(step_, end_));
  if (ended_) return started_frame_count;
  const Index complete_frame_count =
      channel_count_ ? hop_.get_inverse().scale_index_ceil(end_ - after_)
                     : hop_.get_inverse().scale_index_floor(
                           step_.get_inverse().scale_index_floor(end_) - after_);
  return std::clamp<Index>(complete_frame_count, 0, started_frame_count);
}

Range InputBuffer::get_sample_range(Range frames) const {
  return {step_.scale_index_ceil(hop_.scale_index_ceil(frames.begin) - before_),
          step_.scale_index_ceil(hop_.scale_index_ceil(frames.end) + after_)};
}

Input InputBuffer::get_view(Range frames) const {
  if (channel_count_) {
    const Range needed{hop_.scale_index_floor(frames.begin) - before_,
                       hop_.scale_index_floor(frames.end - 1) + after_ + 1};
    return {(borrowed_.data ? borrowed_ : buffer_.get_view())
                .slice_frames(needed.clip_to_range(buffered_range_))};
  }
  const Range window = get_sample_range(frames);
  const auto first = find_first_event_from(events_, window.begin);
  // A summary of the whole stream lies just after its last sample.
  const auto last = locator_ && ended_ && frames.end == get_ready_frame_count()
                        ? events_.end()
                        : find_first_event_from(events_, window.end);
  return {.events = {first, last},
          .ignored = {std::ranges::upper_bound(ignored_, window.begin, {}, &Range::end),
                      std::ranges::lower_bound(ignored_, window.end, {}, &Range::begin)},
          .records = locator_
                         ? std::span(records_).subspan((first - events_.begin()) * field_count_,
                                                       (last - first) * field_count_)
                         : std::span(records_),
          .intervals = {intervals_.begin(), find_first_event_from(intervals_, window.end)}};
}

void InputBuffer::release_history(Index next_frame) {
  buffered_range_.begin = std::clamp(hop_.scale_index_floor(next_frame) - before_,
                                     buffered_range_.begin, buffered_range_.end);
  if (!locator_) records_.clear();
  const Index first_sample = get_sample_range({next_frame, next_frame}).begin;
  // To amortise the move, erase only once at least half of the events have expired.
  const auto expired_end = find_first_event_from(events_, first_sample);
  if (expired_end - events_.begin() >= events_.end() - expired_end) {
    records_.erase(records_.begin(), records_.begin() + (expired_end - events_.begin()) *
                                                            static_cast<Index>(field_count_));
    events_.erase(events_.begin(), expired_end);
  }
  const auto started_end = find_first_event_from(intervals_, first_sample);
  intervals_.erase(
      std::remove_if(intervals_.begin(), started_end,
                     [&](const Event& event) { return event.get_end() <= first_sample; }),
      started_end);
  ignored_.erase(ignored_.begin(),
                 std::ranges::upper_bound(ignored_, first_sample, {}, &Range::end));
}

}  // namespace avrflow
