#include "nodes/contract/channels.hpp"
#include "nodes/events/ignored.hpp"
#include "nodes/math/dsp/peaks.hpp"

namespace avrflow {
namespace {

class Threshold : public Node {
 public:
  Params params() override { return settings_.params(); }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    check_value_count("level", settings_.level.size(), in.width());
    step_ = in.clock.step;
    peaks_ = PeakPicker(settings_, in);
    if (!settings_.groups.empty()) {
      check_value_count("groups", settings_.groups.size(), in.width());
      const double distance = in.clock.convert_to_frames(settings_.exclusion);
      exclusion_distance_ = static_cast<Index>(std::min(step_.get_value() * distance + 1e-9, 1e15));
      rival_margin_ = step_.get_inverse().scale_index_ceil(exclusion_distance_ + (step_.den > 1)) +
                      2 * peaks_.get_window().centroid;
    }
    return {.out = {{Kind::events, in.clock.create_event_clock(), in.names}},
            .before = peaks_.get_context_before() + rival_margin_,
            .after = peaks_.get_context_after() + rival_margin_,
            .lag = peaks_.get_window().centroid,
            .cost = in.width() * (2.0 * peaks_.get_window().zone + 1)};
  }

  void process(const Tick& tick) override {
    std::vector<Event>& events = *tick.out[0].events;
    const auto old_count = std::ssize(events);
    find_events(tick.in[0].signal, tick.frames, events);
    if (!settings_.groups.empty() && std::ssize(events) > old_count) {
      rivals_.assign(events.begin() + old_count, events.end());
      find_events(tick.in[0].signal, {tick.frames.begin - rival_margin_, tick.frames.begin},
                  rivals_);
      find_events(tick.in[0].signal, {tick.frames.end, tick.frames.end + rival_margin_}, rivals_);
      sort_events(rivals_);
      events.erase(std::remove_if(events.begin() + old_count, events.end(),
                                  [&](const Event& event) { return has_stronger_rival(event); }),
                   events.end());
    }
    ignore_gaps(tick, tick.in[0].signal, step_);
  }

 private:
  void find_events(SignalView signal, Range frames, std::vector<Event>& events) {
    for (int c = 0; c < signal.channels; ++c)
      peaks_.find_events(signal, c, frames,
                         static_cast<float>(settings_.level[c % settings_.level.size()]), step_,
                         events);
  }

  bool has_stronger_rival(const Event& event) const {
    const auto get_group = [&](int label) {
      return settings_.groups[label % settings_.groups.size()];
    };
    for (auto rival = std::ranges::lower_bound(rivals_, event.sample - exclusion_distance_, {},
                                               &Event::sample);
         rival != rivals_.end() && rival->sample <= event.sample + exclusion_distance_; ++rival)
      if (rival->label != event.label && get_group(rival->label) == get_group(event.label) &&
          std::pair(rival->score, event.label) > std::pair(event.score, rival->label))
        return true;
    return false;
  }

  PeakSettings settings_{{0.5}, Duration{0}, Duration{1}};
  Ratio step_;
  PeakPicker peaks_;
  Index exclusion_distance_ = 0;  ///< In samples.
  /// The frames on each side of a tick whose events may suppress one in it.
  Index rival_margin_ = 0;
  std::vector<Event> rivals_;
};

}  // namespace

NodeType threshold_node() {
  return {"threshold",
          "Detects peaks whose score is at or above the threshold `level`. Each input channel "
          "yields one event class.",
          {{"signal", {Kind::signal}}},
          {{"events", {Kind::events}}},
          make<Threshold>,
          false,
          NodeRole::decoder};
}

}  // namespace avrflow
