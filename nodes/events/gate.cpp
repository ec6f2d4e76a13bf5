#include "nodes/events/interval_forwarder.hpp"

namespace avrflow {
namespace {

enum class KeepMode { near, away };

std::vector<std::string> names(KeepMode /*unused*/) { return {"near", "away"}; }

class Gate : public Node {
 public:
  Params params() override {
    return {
        param("within", within_,
              "Maximum distance to an event of `by` at which an event counts as near.")
            .required(),
        param("keep", keep_,
              "`near` keeps the events that are near an event of `by`; `away` keeps the others."),
    };
  }

  Shape prepare(const Context& context) override {
    max_distance_ = context.in[0].clock.whole_frames(within_);
    forwarder_ = IntervalForwarder(context.in[0].has_intervals);
    is_gated_by_intervals_ = context.in[1].has_intervals;
    return {.out = {context.in[0]}, .before = max_distance_, .after = max_distance_};
  }

  void process(const Tick& tick) override {
    const auto events = tick.in[0].events;
    const auto gate_events = is_gated_by_intervals_ ? tick.in[1].intervals : tick.in[1].events;
    auto gate_event = gate_events.begin();
    Index near_end = 0;  // The first sample that is not near any gate event so far.
    for (auto event = std::ranges::lower_bound(events, tick.frames.begin, {}, &Event::sample);
         event != events.end() && event->sample < tick.frames.end; ++event) {
      for (; gate_event != gate_events.end() && gate_event->sample <= event->sample + max_distance_;
           ++gate_event)
        near_end =
            std::max(near_end, max_distance_ + (is_gated_by_intervals_ ? gate_event->get_end()
                                                                       : gate_event->sample + 1));
      if ((event->sample < near_end) == (keep_ == KeepMode::near))
        forwarder_.forward_event(*event, event->label, tick.out[0]);
    }
    forwarder_.forward_ends(tick.in[0], tick.frames, tick.out[0]);
    propagate_ignored_ranges(tick);
  }

 private:
  Duration within_;
  KeepMode keep_ = KeepMode::near;
  Index max_distance_ = 0;
  bool is_gated_by_intervals_ = false;
  IntervalForwarder forwarder_;
};

}  // namespace

NodeType gate_node() {
  return {"gate",
          "Filters events by their distance to the events or intervals of a second stream. An "
          "interval is kept or dropped whole, by the distance of its start.",
          {{"events", {Kind::events}}, {"by", {Kind::events, Kind::records}}},
          {{"events", {Kind::events}}},
          make<Gate>,
          false,
          NodeRole::other,
          true};
}

}  // namespace avrflow
