#include "nodes/sources/label_track.hpp"

#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {

LabelTrack::LabelTrack(const Labels& labels, bool has_intervals, std::string source)
    : labels_(&labels), has_intervals_(has_intervals), source_(std::move(source)) {
  if (has_intervals) labels.check_ends(source_);
}

// An interval that starts before a slice, or inside a skipped gap, starts at the next sample.
void LabelTrack::add_intervals(Range frames, Index skipped_count, std::vector<Event>& events) {
  const auto& labels = labels_->events;
  for (; next_label_index_ < labels.size() &&
         labels[next_label_index_].sample < frames.end + skipped_count;
       ++next_label_index_) {
    const Event& label = labels[next_label_index_];
    if (label.get_end() <= frames.begin + skipped_count) continue;
    const Event start{std::max(label.sample - skipped_count, frames.begin), label.score,
                      label.label};
    events.push_back(start);
    open_intervals_.emplace_back(start, label.get_end());
  }
  std::erase_if(open_intervals_, [&](const std::pair<Event, Index>& open_interval) {
    auto [interval, end] = open_interval;
    if (end - skipped_count > frames.end) return false;
    interval.length = std::max(end - skipped_count, frames.begin) - interval.sample;
    events.push_back(interval.create_end_event());
    return true;
  });
}

void LabelTrack::add_labels(Range frames, Index skipped_count, const Output& label_output) {
  const Range samples{frames.begin + skipped_count, frames.end + skipped_count};
  if (has_intervals_)
    add_intervals(frames, skipped_count, *label_output.events);
  else
    for (auto event = std::ranges::lower_bound(labels_->events, samples.begin, {}, &Event::sample);
         event != labels_->events.end() && event->sample < samples.end; ++event)
      label_output.events->emplace_back(*event).sample -= skipped_count;
  for (auto range = std::ranges::upper_bound(labels_->ignored, samples.begin, {}, &Range::end);
       range != labels_->ignored.end() && range->begin < samples.end; ++range) {
    const Range overlap = range->clip_to_range(samples);
    label_output.ignored->push_back({overlap.begin - skipped_count, overlap.end - skipped_count});
  }
}

void LabelTrack::warn_about_unused_labels(Index sample_count) const {
  const auto out_of_range_count = std::ranges::count_if(labels_->events, [&](const Event& event) {
    const Index last_sample = has_intervals_ ? event.get_end() - 1 : event.sample;
    return last_sample < 0 || event.sample >= sample_count;
  });
  if (out_of_range_count)
    emit_warning(
        fmt::format("{}: {} of {} labels lie outside the recording's {} samples, and are ignored",
                    source_, out_of_range_count, labels_->events.size(), sample_count));
}

}  // namespace avrflow
