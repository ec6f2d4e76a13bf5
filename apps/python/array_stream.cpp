#include "apps/python/array_stream.hpp"

#include "nodes/formats/binary/offset.hpp"

namespace avrflow::python {
namespace {

void append_events(std::vector<Event>& events, std::span<const Event> new_events) {
  events.insert(events.end(), new_events.begin(), new_events.end());
}

}  // namespace

ArrayStream::ArrayStream(Detector detector, std::optional<double> rate, int channel_count,
                         std::vector<std::string> channel_selection, bool includes_starts)
    : detector_(std::move(detector)),
      rate_(rate),
      channel_selection_(std::move(channel_selection)),
      includes_starts_(includes_starts),
      stream_(std::in_place, detector_, rate, channel_count, channel_selection_),
      type_(stream_->get_type()),
      initial_samples_(stream_->get_channel_count()) {
  if (includes_starts_) stream_->enable_starts();
}

void ArrayStream::push_initial_samples(bool is_last, std::vector<Event>& events) {
  const Index size = std::ssize(initial_samples_[0]);
  bool needs_more_samples = false;
  std::vector<double> offsets;
  for (const auto& samples : initial_samples_)
    offsets.push_back(estimate_offset([&](Index i) {
      needs_more_samples |= i >= size;
      return i < size ? std::optional(samples[i]) : std::nullopt;
    }));
  if (needs_more_samples && !is_last) return;
  has_started_ = true;
  if (std::ranges::count(offsets, 0) < std::ssize(offsets))
    stream_.emplace(detector_, rate_, std::ssize(initial_samples_), channel_selection_, offsets);
  if (includes_starts_) stream_->enable_starts();
  const SignalSpan block = block_.reset_range(static_cast<int>(initial_samples_.size()), {0, size});
  for (int c = 0; c < block.channels; ++c)
    std::ranges::transform(initial_samples_[c], block[c].begin(),
                           [offset = stream_->get_offset(c)](double sample) {
                             return static_cast<float>(sample - offset);
                           });
  append_events(events, stream_->push(block));
}

std::vector<Event> ArrayStream::push(const Array& array) {
  const std::scoped_lock lock(mutex_);
  std::vector<Event> events;
  Index first = 0;
  // An array with the wrong channel count skips this loop, and Stream::push rejects it.
  for (Index count = 2; !has_started_ && array.get_channel_count() == std::ssize(initial_samples_);
       count *= 2) {
    if (initial_samples_[0].empty() && array.fits_float())
      has_started_ = array.get_sample_count() > 0;
    if (has_started_) break;
    if (first == array.get_sample_count()) return events;
    for (const Index end = std::min(first + count, array.get_sample_count()); first < end; ++first)
      for (int c = 0; c < array.get_channel_count(); ++c)
        initial_samples_[c].push_back(array.get_sample(c, first));
    push_initial_samples(false, events);
  }
  constexpr Index block_size = 1 << 14;
  do {
    const SignalSpan block = block_.reset_range(
        array.get_channel_count(), {0, std::min(block_size, array.get_sample_count() - first)});
    for (int c = 0; c < block.channels; ++c)
      array.read_channel(c, first, block[c], stream_->get_offset(c));
    append_events(events, stream_->push(block));
    first += block_size;
  } while (first < array.get_sample_count());
  return events;
}

std::vector<Event> ArrayStream::finish() {
  const std::scoped_lock lock(mutex_);
  std::vector<Event> events;
  if (!has_started_) push_initial_samples(true, events);
  append_events(events, stream_->finish());
  return events;
}

}  // namespace avrflow::python
