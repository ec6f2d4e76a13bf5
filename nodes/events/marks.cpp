#include "nodes/contract/node.hpp"

namespace avrflow {
namespace {

class Marks : public Node {
 public:
  Params params() override {
    return {param("name", name_, "Name of the output channel."),
            param("starts", marks_starts_, "Mark only the first sample of an interval.")};
  }

  Shape prepare(const Context& context) override {
    fills_intervals_ = context.in[0].has_intervals && !marks_starts_;
    return {.out = {{Kind::signal, context.in[0].clock, {name_}}}};
  }

  void process(const Tick& tick) override {
    fill_signal(tick.out[0].signal, 0);
    for (const Event& event : tick.in[0].events) *tick.out[0].signal.at(0, event.sample) = 1;
    if (!fills_intervals_) return;
    for (const Event& interval : tick.in[0].intervals)
      fill_signal(tick.out[0].signal.slice_frames(interval.get_range().clip_to_range(tick.frames)),
                  1);
  }

 private:
  std::string name_ = "label";
  bool marks_starts_ = false;
  bool fills_intervals_ = false;
};

}  // namespace

NodeType marks_node() {
  return {"marks",
          "Converts events to an indicator signal: 1 at each event or inside each interval, and 0 "
          "elsewhere.",
          {{"events", {Kind::events}}},
          {{"signal", {Kind::signal}}},
          make<Marks>,
          false,
          NodeRole::other,
          true};
}

}  // namespace avrflow
