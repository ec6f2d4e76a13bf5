#include "nodes/sources/playback.hpp"

#include <cmath>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/binary/offset.hpp"

namespace avrflow {
namespace {

/// A longer gap is shortened to this many samples, which exceeds any node's context.
constexpr Index max_gap_length = 2 * limits::max_window_frames;
/// Timeout of a wait on an idle pipe, so that checkpoints are still written.
constexpr std::chrono::milliseconds idle_timeout{500};

}  // namespace

Shape Playback::prepare(const Context& /*context*/) {
  timeline_ = std::make_shared<Timeline>(recording_.get_start_time());
  clock_ = {.rate = recording_.get_rate(), .timeline = timeline_};
  channel_indices_ = recording_.get_selected_channels();
  const std::string name = recording_.get_path() == "-" ? "stdin" : recording_.get_path();
  gap_log_.emplace(name, recording_.is_live());
  stall_monitor_.emplace(name, clock_.rate);
  static const Labels no_labels{{"event"}};
  const bool has_intervals = recording_.has_interval_labels();
  label_tracks_.emplace_back(use_labels_ ? recording_.get_labels() : no_labels, has_intervals,
                             recording_.get_path());
  if (const auto channel = use_labels_ ? recording_.get_label_channel() : std::nullopt)
    channel_indices_.push_back(*channel);
  for (const auto& [source, labels] : recording_.get_extra_labels())
    label_tracks_.emplace_back(labels, has_intervals, source);
  Shape shape{.out = {{Kind::signal, clock_, recording_.get_selected_channel_names()}},
              .lag = GapLog::max_interpolated_length};
  for (const LabelTrack& track : label_tracks_) shape.out.push_back(track.get_type(clock_));
  return shape;
}

std::vector<double> Playback::adapt_to_consumers(ConsumerProperties consumers) {
  consumers_ = consumers;
  reader_ = recording_.open_reader();
  reader_->set_timeline(timeline_);
  std::vector<double> offsets;
  std::vector<FaultDetector> detectors;
  for (const int c : recording_.get_selected_channels()) {
    offsets.push_back(consumers.ignore_offset ? reader_->remove_offset(c) : 0);
    if (const double offset =
            consumers.ignore_offset || reader_->is_live() ? 0 : reader_->find_offset(c))
      emit_warning(fmt::format(
          "{}: {}; start the graph with a node that removes offsets, such as normalise",
          recording_.get_path(), describe_offset(recording_.get_channels()[c].name, offset)));
    if (consumers.process_signal)
      detectors.emplace_back(clock_.rate, static_cast<float>(-offsets.back()),
                             recording_.is_keep_constant_enabled());
  }
  filter_ = FaultFilter(std::move(detectors));
  if (std::ranges::count(offsets, 0) == std::ssize(offsets)) offsets.clear();
  return offsets;
}

void Playback::skip_to_extent() {
  for (const Index begin = recording_.get_extent().begin; skipped_count_ < begin;) {
    const Index max_count = std::min<Index>(begin - skipped_count_, 1 << 14);
    const Index count = reader_->read_frames(
        channel_indices_, read_buffer_.reset_range(std::ssize(channel_indices_), {0, max_count}));
    skipped_count_ = count ? skipped_count_ + count : begin;
  }
}

void Playback::skip_long_gap(Index position) {
  if (!consumers_.process_signal || !consumers_.accept_skips || filter_.get_buffered_count() > 0)
    return;
  const Index count = reader_->shorten_gap(max_gap_length);
  if (count == 0) return;
  // The frame before `position` is in the gap too.
  timeline_->add_skip(position - 1, count);
  gap_log_->add_missing({position + skipped_count_, position + skipped_count_ + count});
  skipped_count_ += count;
}

Source::SupplyResult Playback::supply_frames(Range frames, std::span<const Output> out) {
  skip_to_extent();
  if (!filter_.has_decided_frames() && !reader_->wait_for_data(idle_timeout)) {
    stall_monitor_->add_idle_time(idle_timeout, frames.begin + skipped_count_);
    return {0, false, true};
  }
  stall_monitor_->resume_input();
  skip_long_gap(frames.begin);
  frames = frames.clip_to_range(
      {0, std::min(recording_.get_extent().size(), frames.begin + limits::max_window_frames)});
  const auto count = frames.empty()
                         ? std::nullopt
                         : read_frames(out[0].signal.slice_frames(frames), *out[1].events);
  if (!count) {
    if (is_full_recording()) report_warnings(frames.begin + skipped_count_);
    reader_.reset();
    timeline_->set_length(frames.begin);
    return {0, true};
  }
  frames.end = frames.begin + *count;
  for (const auto& [type, range, channel] : filter_.faults)
    gap_log_->add_fault(
        {type, {clock_.get_sample(range.begin), clock_.get_sample(range.end)}, channel});
  gaps_.clear();
  if (filter_.may_have_gaps())
    gap_log_->scan_block(out[0].signal.slice_frames(frames), skipped_count_, gaps_);
  for (std::size_t i = 0; i < label_tracks_.size(); ++i) {
    out[1 + i].ignored->insert(out[1 + i].ignored->end(), gaps_.begin(), gaps_.end());
    label_tracks_[i].add_labels(frames, skipped_count_, out[1 + i]);
  }
  return {*count, false, reader_->is_live()};
}

std::optional<Index> Playback::read_frames(SignalSpan out, std::vector<Event>& events) {
  if (std::ssize(channel_indices_) == out.channels)
    return filter_.read_frames(*reader_, channel_indices_, out);
  const auto count = filter_.read_frames(*reader_, channel_indices_,
                                         read_buffer_.reset_range(out.channels + 1, out.range));
  copy_frames(read_buffer_.get_view(), out);
  for (Index i = out.range.begin; i < out.range.begin + count.value_or(0); ++i) {
    const float label_value = *read_buffer_.get_view().at(out.channels, i);
    const bool has_intervals = recording_.has_interval_labels();
    if (has_intervals && label_value != 1 && label_run_length_ > 0)
      events.push_back(
          Event{.sample = i - label_run_length_, .length = label_run_length_}.create_end_event());
    label_run_length_ = label_value == 1 ? label_run_length_ + 1 : 0;
    if (label_value == 1 && (!has_intervals || label_run_length_ == 1)) events.push_back({i});
    if (label_value != 0 && label_value != 1 && !std::isnan(label_value))
      fail(SourceLocation{recording_.get_path()},
           "the label column has the value {} at sample {}; expected 0 or 1", label_value, i);
    if (label_run_length_ > 32 && !has_intervals)
      fail(SourceLocation{recording_.get_path()},
           "the label column is 1 for more than 32 consecutive samples from sample {}; expected a "
           "single 1 per event, or give {}",
           i - 32, Setting{"intervals"});
  }
  return count;
}

void Playback::report_warnings(Index sample_count) const {
  gap_log_->report_gaps(recording_.get_selected_channel_names());
  if (const auto rate = clock_.rate) {
    // The timeline corrects the times of events, but not a copy of the signal or a node's filters.
    const double duration = clock_.get_seconds(sample_count);
    const double drift = std::abs(static_cast<double>(sample_count) / *rate - duration);
    const bool is_corrected =
        (consumers_.process_signal || use_labels_ || label_tracks_.size() > 1) &&
        std::ranges::none_of(label_tracks_, [](const LabelTrack& track) {
          return track.get_labels().assume_no_drift;
        });
    if (drift > (is_corrected ? 0.02 * duration : 1.5 / *rate))
      emit_warning(fmt::format(
          "{}: rows are read as evenly spaced at {} Hz, so the last row is {:.3} s from its "
          "timestamp; set {} to use the recording's mean sample rate",
          recording_.get_path(), *rate, drift,
          Setting{"rate", fmt::format("{:.8}", static_cast<double>(sample_count) / duration)}));
  }
  if (is_cancelled()) return;
  for (const LabelTrack& track : label_tracks_) track.warn_about_unused_labels(sample_count);
}

}  // namespace avrflow
