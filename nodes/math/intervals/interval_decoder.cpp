#include "nodes/math/intervals/interval_decoder.hpp"

#include "nodes/contract/channels.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/math/dsp/gaps.hpp"
#include "nodes/math/intervals/evidence.hpp"

namespace avrflow {

namespace {

constexpr Index max_block_size = 512;
constexpr float max_boundary_probability = 0.99F;

float get_probability(SignalView signal, int channel, Index frame) {
  const float value = *signal.at(channel, frame);
  return value > 0 ? std::min(value, 1.0F) : 0;
}

}  // namespace

IntervalDecoder::IntervalDecoder(const IntervalSettings& settings, const StreamType& in)
    : settings_(settings),
      step_(in.clock.step),
      class_count_(in.width() / (settings.boundaries ? 3 : 1)),
      zone_(settings.boundaries ? in.clock.whole_frames(settings.zone) : 0),
      lag_(std::max<Index>(in.clock.whole_frames(settings.ahead), 1)),
      decision_period_((lag_ + 3) / 4) {
  if (settings.boundaries && in.width() % 3 != 0)
    fail("boundaries: expected 3 input channels per class, not {} channels", in.width());
  if (lag_ * class_count_ > limits::max_window_frames)
    fail("ahead: {} frames for {} classes exceed the limit of {} in total", lag_, class_count_,
         limits::max_window_frames);
  check_value_count("level", settings.level.size(), class_count_, "class");
  check_value_count("min_length", settings.min_length.size(), class_count_, "class");
  if (!settings.groups.empty())
    check_value_count("groups", settings.groups.size(), class_count_, "class");
  if (settings.calibration)
    check_value_count("calibration", settings.calibration->size(), class_count_, "class");
  for (const std::vector<int>& classes : list_class_groups(settings.groups, class_count_)) {
    std::vector<Index> min_lengths;
    min_lengths.reserve(classes.size());
    for (const int c : classes)
      min_lengths.push_back(std::clamp<Index>(
          in.clock.whole_frames(settings.min_length[c % settings.min_length.size()]), 1,
          (lag_ + 1) / 2));
    groups_.push_back({classes, {min_lengths, lag_}});
  }
  group_evidence_.reserve(class_count_);

  fill_signal(evidence_.reset_range(3 * class_count_, {0, max_block_size}),
              static_cast<float>(-settings.penalty));
}

void IntervalDecoder::compute_evidence(SignalView signal, Range frames) {
  const LogOdds inside{.gain = static_cast<float>(settings_.gain),
                       .offset = static_cast<float>(settings_.gain * settings_.bias)};
  const LogOdds boundary{zone_, max_boundary_probability, 1,
                         static_cast<float>(-settings_.penalty)};
  for (int c = 0; c < signal.channels; ++c)
    (c < class_count_ ? inside : boundary)
        .transform_frames(signal.at(c, frames.begin), evidence_.get_span().at(c, 0), frames.size());
}

void IntervalDecoder::decode_frames(SignalView signal, Range frames, std::vector<Event>& events) {
  while (!frames.empty()) {
    const Range gap = find_next_all_missing_range(signal.slice_frames(frames), frames.begin);
    const Index end = gap.empty() ? frames.end : gap.begin;
    for (Index first = frames.begin; first < end; first += max_block_size)
      add_present_frames(signal, {first, std::min(first + max_block_size, end)}, events);
    if (gap.empty()) return;
    close_intervals(signal, events);
    frames.begin = gap.end;
  }
}

void IntervalDecoder::add_present_frames(SignalView signal, Range frames,
                                         std::vector<Event>& events) {
  if (run_.empty()) {
    run_ = {frames.begin, frames.begin};
    decided_end_ = frames.begin;
    for (Group& group : groups_) {
      group.search.restart_at_frame(frames.begin);
      group.min_sample = std::max(group.min_sample, step_.scale_index_ceil(frames.begin));
    }
  }
  compute_evidence(signal, frames);
  const SignalView evidence = evidence_.get_view();
  while (run_.end < frames.end) {
    const Index end = std::min(frames.end, (run_.end / decision_period_ + 1) * decision_period_);
    const Index i = run_.end - frames.begin;
    for (Group& group : groups_) {
      group_evidence_.clear();
      for (const int c : group.classes)
        group_evidence_.push_back({evidence.at(c, i), evidence.at(class_count_ + c, i),
                                   evidence.at(2 * class_count_ + c, i)});
      group.search.add_frames(group_evidence_, end - run_.end);
    }
    run_.end = end;
    if (end % decision_period_ == 0) decide_frames(signal, end - lag_ + decision_period_, events);
  }
}

void IntervalDecoder::close_intervals(SignalView signal, std::vector<Event>& events,
                                      std::optional<Index> end_sample) {
  if (run_.empty()) return;
  decide_frames(signal, run_.end, events);
  for (Group& group : groups_)
    end_interval(
        group,
        std::max(end_sample.value_or(step_.scale_index_floor(run_.end - 1) + 1), group.min_sample),
        events);
  run_ = {};
}

// If the best path has changed before `decided_end_`, the output joins it there.
void IntervalDecoder::decide_frames(SignalView signal, Index end, std::vector<Event>& events) {
  if (end <= decided_end_) return;
  for (Group& group : groups_) {
    Index open_end = decided_end_;
    for (PathSearch::Span span : group.search.trace_path(decided_end_)) {
      span.class_index = group.classes[span.class_index];
      const bool is_continued = span.frames.begin < decided_end_ && group.open_interval &&
                                group.open_interval->label == span.class_index;
      span.frames.begin = std::max(span.frames.begin, decided_end_);
      if (!is_continued) {
        if (span.frames.empty() || span.frames.begin >= end) continue;
        if (group.open_interval && open_end < span.frames.begin)
          add_boundary(signal, group, open_end, {}, events);
        add_boundary(signal, group, span.frames.begin, span, events);
      }
      open_end = span.frames.end;
    }
    if (group.open_interval && open_end < end) add_boundary(signal, group, open_end, {}, events);
  }
  decided_end_ = end;
}

void IntervalDecoder::add_boundary(SignalView signal, Group& group, Index frame,
                                   PathSearch::Span next, std::vector<Event>& events) const {
  const int ending_class = group.open_interval ? group.open_interval->label : -1;
  const Index sample =
      std::max(locate_boundary(signal, frame, ending_class, next.class_index), group.min_sample);
  end_interval(group, sample, events);
  if (next.class_index < 0) return;
  group.open_interval = {sample, compute_score(signal, next.class_index, next.frames),
                         next.class_index};
  group.min_sample = sample + 1;
  if (is_accepted(*group.open_interval)) events.push_back(*group.open_interval);
}

void IntervalDecoder::end_interval(Group& group, Index sample, std::vector<Event>& events) const {
  if (!group.open_interval) return;
  group.open_interval->length = sample - group.open_interval->sample;
  if (is_accepted(*group.open_interval)) events.push_back(group.open_interval->create_end_event());
  group.open_interval.reset();
  group.min_sample = sample;
}

// The centroid of the boundary's probability is finer than a frame.
Index IntervalDecoder::locate_boundary(SignalView signal, Index frame, int ending_class,
                                       int starting_class) const {
  if (frame == run_.begin) return step_.scale_index_ceil(frame);
  double mass = LogOdds::min_probability;
  double moment = 0;
  for (Index k = -zone_; k <= zone_ && zone_ > 0 && frame + k < run_.end; ++k) {
    const double probability =
        (starting_class < 0 ? 0
                            : get_probability(signal, class_count_ + starting_class, frame + k)) +
        (ending_class < 0 ? 0
                          : get_probability(signal, 2 * class_count_ + ending_class, frame + k));
    mass += probability;
    moment += probability * static_cast<double>(k);
  }
  return step_.scale_index_nearest(frame, moment / mass * step_.get_value()) -
         get_boundary_shift(step_);
}

// The score is output with the start, so it covers only the frames that are known by then.
float IntervalDecoder::compute_score(SignalView signal, int class_index, Range frames) const {
  frames.end = std::min(frames.end, frames.begin + lag_ - decision_period_ + 1);
  double sum = 0;
  for (Index frame = frames.begin; frame < frames.end; ++frame)
    sum += get_probability(signal, class_index, frame);
  const double mean = sum / static_cast<double>(frames.size());
  const auto& calibrations = settings_.calibration;
  return static_cast<float>(
      calibrations ? (*calibrations)[class_index % calibrations->size()].compute_probability(mean)
                   : mean);
}

bool IntervalDecoder::is_accepted(const Event& interval) const {
  return interval.score >=
         static_cast<float>(settings_.level[interval.label % settings_.level.size()]);
}

std::vector<Event> decode_intervals(const IntervalSettings& settings, const StreamType& type,
                                    SignalView signal) {
  IntervalDecoder decoder(settings, type);
  std::vector<Event> events;
  Signal padded(signal.channels, {signal.range.begin - decoder.get_context_before(),
                                  signal.range.end + decoder.get_context_after()});
  fill_signal(padded.get_span(), missing);
  copy_frames(signal, padded.get_span());
  decoder.decode_frames(padded.get_view(), signal.range, events);
  decoder.close_intervals(padded.get_view(), events);
  std::erase_if(events, [](const Event& event) { return event.length == 0; });
  for (Event& event : events) event.sample += 1 - event.length;
  return events;
}

}  // namespace avrflow
