#include <utility>
#include "nodes/contract/node.hpp"

namespace avrflow {

namespace {

class EventTimeout : public Node {
 public:
  Params params() override {
    return {param("after", timeout_,
                  "The time from the last event, or from the start of the recording.")
                .required(),
            param("restart_at_gaps", restarts_at_gaps_,
                  "Count from the end of a gap too. By default a gap is time without events."),
            param("name", name_, "The class of the output events.")};
  }

  Shape prepare(const Context& context) override {
    deadline_ = timeout_length_ = context.in[0].clock.whole_frames(timeout_);
    if (timeout_length_ < 1) fail("after: expected at least 1 sample");
    has_intervals_ = context.in[0].has_intervals;
    return {.out = {{Kind::events, context.in[0].clock, {name_}}}, .needs_gaps = true};
  }

  void process(const Tick& tick) override {
    const Input& in = tick.in[0];
    active_ranges_.clear();
    for (const Event& event : has_intervals_ ? in.intervals : in.events)
      active_ranges_.push_back({event.sample, has_intervals_ ? event.get_end() : event.sample + 1});
    if (restarts_at_gaps_) {
      active_ranges_.insert(active_ranges_.end(), in.ignored.begin(), in.ignored.end());
      std::ranges::sort(active_ranges_, {}, &Range::begin);
    }
    const auto advance_to_sample = [&](Index sample) {
      if (deadline_ < sample && !std::exchange(has_expired_, true))
        tick.out[0].events->push_back({deadline_});
    };
    for (Range range : active_ranges_) {
      range = range.clip_to_range(tick.frames);
      if (range.empty()) continue;
      advance_to_sample(range.begin);
      deadline_ = std::max(deadline_, range.end - 1 + timeout_length_);
      has_expired_ = false;
    }
    advance_to_sample(tick.frames.end);
    propagate_ignored_ranges(tick);
  }

 private:
  Duration timeout_;
  bool restarts_at_gaps_ = false;
  std::string name_ = "timeout";
  bool has_intervals_ = false;
  Index timeout_length_ = 1;
  Index deadline_ = 0;
  bool has_expired_ = false;
  std::vector<Range> active_ranges_;
};

}  // namespace

NodeType event_timeout_node() {
  return {.name = "event_timeout",
          .purpose =
              "Outputs one event when no input event has come for a given time. After an interval, "
              "the time counts from its last sample.",
          .inputs = {{"events", {Kind::events, Kind::records}}},
          .outputs = {{"events", {Kind::events}}},
          .make = make<EventTimeout>,
          .handles_intervals = true,
          .derives_events = true};
}

}  // namespace avrflow
