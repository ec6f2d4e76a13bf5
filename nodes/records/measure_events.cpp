#include "nodes/math/summary.hpp"
#include "nodes/records/event_rows.hpp"
#include "nodes/records/event_window.hpp"

namespace avrflow {

namespace {

enum class Statistic { value, min, max, peak, peak_to_peak, mean, rms, deviation, area, count };

std::vector<std::string> names(Statistic /*unused*/) {
  return {"value", "min", "max", "peak", "peak_to_peak", "mean", "rms", "std", "area", "count"};
}

class MeasureEvents : public Node {
 public:
  Params params() override {
    return {
        param("before", before_,
              "The window starts this long before the event, or before the interval."),
        param("after", after_, "The window ends this long after the event, or after the interval."),
        param("statistics", statistics_,
              "`value` is the signal at the event, or at the interval's start. The others cover "
              "the window's samples that are not missing, of which there are `count`. `peak` is "
              "the largest magnitude, `std` divides by `count`, and `area` is the integral over "
              "seconds.")};
  }

  Shape prepare(const Context& context) override {
    const StreamType& signal = context.in[1];
    has_intervals_ = context.in[0].has_intervals;
    window_ = {signal.clock, before_, after_};
    step_ = signal.clock.step;
    if (std::ranges::count(statistics_, Statistic::area) > 0)
      frames_per_second_ = signal.clock.convert_to_frames({1, true});
    rows_ = EventRows(context.in[0]);
    for (const std::string& channel : signal.names)
      for (const Statistic statistic : statistics_)
        rows_.add_field((signal.width() > 1 ? channel + "." : "") + encode(statistic).text);
    return {.out = {rows_.build_type()},
            .before = window_.before + (has_intervals_ ? Summary::chunk_length : 0),
            .after = window_.get_context_after(),
            .lag = has_intervals_,
            .reaches_events = false,
            .maps_positions = true};
  }

  void process(const Tick& tick) override {
    propagate_ignored_ranges(tick, step_);
    has_intervals_ ? measure_intervals(tick) : measure_points(tick);
  }

 private:
  struct Measurement {
    float value;
    Summary summary;
  };

  Measurement start_measurement(SignalView signal, int channel, const Event& event) const {
    const Index frame = window_.find_nearest_frame(event);
    return {signal.range.contains(frame) ? *signal.at(channel, frame) : missing};
  }

  void measure_points(const Tick& tick) const {
    const SignalView signal = tick.in[1].signal;
    for (std::size_t i = 0; i < tick.in[0].events.size(); ++i) {
      const Event& event = tick.in[0].events[i];
      const SignalView window =
          signal.slice_frames(window_.get_frames(event).clip_to_range(signal.range));
      rows_.begin_row(tick.in[0], i, *tick.out[0].records);
      for (int c = 0; c < signal.channels; ++c) {
        Measurement measurement = start_measurement(signal, c, event);
        measurement.summary.add_samples(window[c]);
        append_statistics(measurement, *tick.out[0].records);
      }
    }
  }

  // An open interval is summed in whole chunks, so its result does not depend on the ticks.
  void measure_intervals(const Tick& tick) {
    const SignalView signal = tick.in[1].signal;
    const auto intervals = tick.in[0].intervals;
    const Index end_sample = step_.scale_index_ceil(tick.frames.end);
    const auto get_interval = [&](std::size_t i) {
      Event interval = intervals[i];
      interval.length = std::min(interval.length, end_sample - interval.sample);
      return interval;
    };
    const auto has_ended = [&](std::size_t i) {
      return tick.last || intervals[i].get_end() <= end_sample;
    };
    ended_indices_.clear();
    for (std::size_t i = 0; i < intervals.size(); ++i) {
      Range frames = window_.get_interval_frames(get_interval(i));
      const auto round_to_chunk = [first = frames.begin](Index frame) {
        return first + (frame - first) / Summary::chunk_length * Summary::chunk_length;
      };
      const bool is_new = i * signal.channels == measurements_.size();
      if (!is_new) frames.begin = round_to_chunk(tick.frames.begin);
      if (has_ended(i))
        ended_indices_.push_back(i);
      else
        frames.end = round_to_chunk(tick.frames.end);
      for (int c = 0; c < signal.channels; ++c) {
        if (is_new) measurements_.push_back(start_measurement(signal, c, intervals[i]));
        measurements_[i * signal.channels + c].summary.add_samples(
            signal.slice_frames(frames.clip_to_range(signal.range))[c]);
      }
    }
    std::ranges::sort(ended_indices_, {},
                      [&](std::size_t i) { return std::pair(get_interval(i).get_end(), i); });
    for (const std::size_t i : ended_indices_) {
      rows_.begin_row(get_interval(i), *tick.out[0].records);
      for (int c = 0; c < signal.channels; ++c)
        append_statistics(measurements_[i * signal.channels + c], *tick.out[0].records);
    }
    std::size_t open_count = 0;
    for (std::size_t i = 0; i < measurements_.size(); ++i)
      if (!has_ended(i / signal.channels)) measurements_[open_count++] = measurements_[i];
    measurements_.resize(open_count);
  }

  void append_statistics(const Measurement& measurement, std::vector<double>& records) const {
    for (const Statistic statistic : statistics_)
      records.push_back(static_cast<float>(
          statistic == Statistic::value ? measurement.value
                                        : compute_statistic(statistic, measurement.summary)));
  }

  double compute_statistic(Statistic statistic, const Summary& summary) const {
    const auto count = static_cast<double>(summary.count);
    if (statistic == Statistic::count) return count;
    if (summary.count == 0) return NAN;
    switch (statistic) {
      case Statistic::min:
        return summary.min;
      case Statistic::max:
        return summary.max;
      case Statistic::peak:
        return std::max(summary.max, -summary.min);
      case Statistic::peak_to_peak:
        return summary.max - summary.min;
      case Statistic::mean:
        return summary.mean;
      case Statistic::rms:
        return std::sqrt(summary.mean * summary.mean + summary.squared_deviation_sum / count);
      case Statistic::deviation:
        return std::sqrt(summary.squared_deviation_sum / count);
      default:
        return summary.mean * count / frames_per_second_;
    }
  }

  Duration before_;
  Duration after_;
  std::vector<Statistic> statistics_{Statistic::value, Statistic::min, Statistic::max,
                                     Statistic::mean, Statistic::rms};
  bool has_intervals_ = false;
  Ratio step_;
  double frames_per_second_ = 1;
  EventWindow window_;
  EventRows rows_;
  std::vector<Measurement> measurements_;  ///< By open interval, then by channel.
  std::vector<std::size_t> ended_indices_;
};

}  // namespace

NodeType measure_events_node() {
  return {.name = "measure_events",
          .purpose =
              "Outputs statistics of a signal around each event, or inside each interval, in the "
              "signal's units. With several channels the fields are CHANNEL.STATISTIC. Records "
              "keep their own fields.",
          .inputs = {{"events", {Kind::events, Kind::records}}, {"signal", {Kind::signal}}},
          .outputs = {{"records", {Kind::records}}},
          .make = make<MeasureEvents>,
          .handles_intervals = true};
}

}  // namespace avrflow
