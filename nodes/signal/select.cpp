#include "nodes/contract/channels.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class Select : public Node {
 public:
  Params params() override {
    return {param("channels", requested_channels_,
                  "Channel names or zero-based indices. Defaults to all channels.")};
  }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    channel_indices_ = select_channels(in.names, requested_channels_);
    StreamType type{Kind::signal, in.clock};
    for (const int channel : channel_indices_) type.names.push_back(in.names[channel]);
    type.names = make_names_unique(std::move(type.names));
    return {.out = {type},
            .pure = true,
            .passes = channel_indices_ == select_channels(in.names, {}),
            .offset_effect = OffsetEffect::preserved};
  }

  void process(const Tick& tick) override {
    const SignalSpan out = tick.out[0].signal;
    for (int c = 0; c < out.channels; ++c)
      std::ranges::copy(tick.in[0].signal.slice_frames(tick.frames)[channel_indices_[c]],
                        out[c].begin());
  }

 private:
  std::vector<std::string> requested_channels_;
  std::vector<int> channel_indices_;
};

}  // namespace

NodeType select_node() {
  return signal_node<Select>("select", "Selects channels of a signal, in the order listed.");
}

}  // namespace avrflow
