#include "nodes/contract/limits.hpp"
#include "nodes/contract/node.hpp"

namespace avrflow {
namespace {

class Windows : public Node {
 public:
  Params params() override {
    return {
        param("before", before_, "Extent of each window before its centre frame."),
        param("after", after_,
              "Extent of each window after its centre frame. Adds to the decision delay."),
        param("hop", hop_, "Interval between the centres of consecutive windows.").at_least(1),
    };
  }

  Shape prepare(const Context& context) override {
    StreamType type = context.in[0];
    type.kind = Kind::windows;
    type.window = {type.clock.whole_frames(before_), type.clock.whole_frames(after_),
                   std::max<Index>(1, type.clock.whole_frames(hop_))};
    if (std::max(type.window.before + type.window.after, type.window.hop) >
        limits::max_window_frames)
      fail("before + after ({}) or hop ({}) exceeds the limit of {} frames",
           type.window.before + type.window.after, type.window.hop, limits::max_window_frames);
    return {.out = {type}, .passes = true};
  }

 private:
  Duration before_;
  Duration after_;
  Duration hop_{1};
};

}  // namespace

NodeType window_node() {
  return {"window",
          "Presents a signal as sliding windows, without copying it. The window at frame n covers "
          "frames n - before to n + after.",
          {{"signal", {Kind::signal}}},
          {{"windows", {Kind::windows}}},
          make<Windows>,
          false,
          NodeRole::network_input};
}

}  // namespace avrflow
