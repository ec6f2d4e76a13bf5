#include <array>
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/events/interval_forwarder.hpp"

namespace avrflow {

namespace {

/// Classifies consecutive windows by their events, and warns if most of the recent ones fail.
class CheckEvents : public Node {
 public:
  Params params() override {
    return {
        param("min_per_minute", min_per_minute_, "A window with a lower event rate fails.")
            .between(0, 1e12),
        param("max_per_minute", max_per_minute_, "A window with a higher event rate fails.")
            .between(0, 1e12),
        param("min_score", min_score_, "A window whose events have a lower mean score fails."),
        param("window", window_duration_, "The length of each window."),
        param("advice", advice_, "Text that ends the warning."),
    };
  }

  Shape prepare(const Context& context) override {
    clock_ = context.in[0].clock;
    record_ = context.record;
    forwarder_ = IntervalForwarder(context.in[0].has_intervals);
    if (!clock_.rate)
      fail("event rates need a sample rate, but the recording has none: set {}", Setting{"rate"});
    window_length_ = std::max<Index>(clock_.whole_frames(window_duration_), 1);
    return {.out = context.in};
  }

  void process(const Tick& tick) override {
    const Input& in = tick.in[0];
    for (const Event& event : in.events) forwarder_.forward_event(event, event.label, tick.out[0]);
    forwarder_.forward_ends(in, tick.frames, tick.out[0]);
    propagate_ignored_ranges(tick);
    auto event = in.events.begin();
    auto ignored = in.ignored.begin();
    for (Index position = tick.frames.begin; position < tick.frames.end && !has_warned_;) {
      const Index index = position / window_length_;
      const Range part{position, std::min((index + 1) * window_length_, tick.frames.end)};
      Totals& window = windows_[index % window_count];
      if (position % window_length_ == 0) window = {};
      for (; event != in.events.end() && event->sample < part.end; ++event)
        if (event->score >= 0.5F) window.add_totals({0, 1, event->score});
      window.sample_count += part.size();
      while (ignored != in.ignored.end() && ignored->end <= part.begin) ++ignored;
      for (auto range = ignored; range != in.ignored.end() && range->begin < part.end; ++range)
        window.sample_count -= range->clip_to_range(part).size();
      position = part.end;
      if (position % window_length_ == 0 && index + 1 >= window_count) check_windows(position);
    }
    if (tick.last && !has_warned_) check_windows(tick.frames.end);
  }

 private:
  static constexpr Index window_count = 30;

  struct Totals {
    Index sample_count = 0;  ///< Outside gaps.
    double event_count = 0;
    double score_sum = 0;

    void add_totals(const Totals& other) {
      sample_count += other.sample_count;
      event_count += other.event_count;
      score_sum += other.score_sum;
    }
  };

  double compute_minutes(const Totals& totals) const {
    return static_cast<double>(totals.sample_count) / *clock_.rate / 60;
  }

  /// A steady rate's count in a window varies by 1, depending on its phase.
  bool is_failing(const Totals& window) const {
    const double minutes = compute_minutes(window);
    return window.event_count + 1 < min_per_minute_ * minutes ||
           (max_per_minute_ && window.event_count - 1 > *max_per_minute_ * minutes) ||
           window.score_sum < min_score_ * window.event_count;
  }

  /// `end` is the first sample after the latest window.
  void check_windows(Index end) {
    Index sample_count = 0;
    Totals failed;
    for (const Totals& window : windows_) {
      sample_count += window.sample_count;
      if (is_failing(window)) failed.add_totals(window);
    }
    has_warned_ = 2 * failed.sample_count > sample_count;
    if (!has_warned_) return;
    const Index begin =
        std::max<Index>((end - 1) / window_length_ + 1 - window_count, 0) * window_length_;
    const auto get_seconds = [&](Index position) {
      return clock_.get_seconds(clock_.get_sample(position));
    };
    emit_warning(fmt::format(
        "{}: most of the signal from {:.0f} s to {:.0f} s has {}{}{}", record_, get_seconds(begin),
        get_seconds(end),
        failed.event_count == 0
            ? "no events"
            : fmt::format("implausible events ({:.3g} per minute, mean score {:.2f})",
                          failed.event_count / compute_minutes(failed),
                          failed.score_sum / failed.event_count),
        end >= window_count * window_length_ ? ", and later ranges are not checked" : "",
        advice_.empty() ? "" : "; " + advice_));
  }

  double min_per_minute_ = 0;
  std::optional<double> max_per_minute_;
  double min_score_ = 0;
  Duration window_duration_{10, true};
  std::string advice_;
  Clock clock_;
  std::string record_;
  Index window_length_ = 1;
  std::array<Totals, window_count> windows_;  ///< A ring buffer of the latest windows.
  bool has_warned_ = false;
  IntervalForwarder forwarder_;
};

}  // namespace

NodeType check_events_node() {
  return {
      "check_events",
      "Passes events through. Warns once if windows with implausible events cover most of 30 "
      "consecutive "
      "windows, or of a shorter recording. Gaps, and events with a score below 0.5, do not count.",
      {{"events", {Kind::events}}},
      {{"events", {Kind::events}}},
      make<CheckEvents>,
      false,
      NodeRole::other,
      true};
}

}  // namespace avrflow
