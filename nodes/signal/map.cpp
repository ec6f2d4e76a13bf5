#include "nodes/math/pointwise.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

constexpr double max_float = std::numeric_limits<float>::max();

class Map : public Node {
 public:
  Params params() override {
    return {
        param("function", function_,
              "Function applied to each sample. `sqrt` and `log` are applied to abs(x)."),
        param("gain", gain_, "Factor that multiplies function(x).").between(-max_float, max_float),
        param("offset", offset_, "Constant added to gain * function(x).")
            .between(-max_float, max_float),
        param("low", low_, "Lower bound to which the result is clipped.")
            .between(-max_float, max_float),
        param("high", high_, "Upper bound to which the result is clipped.")
            .between(-max_float, max_float),
    };
  }

  Shape prepare(const Context& context) override {
    if (low_ && high_ && *low_ > *high_) fail("low ({}) must not exceed high ({})", *low_, *high_);
    const bool is_identity =
        function_ == Function::identity && gain_ == 1 && offset_ == 0 && !low_ && !high_;
    return {.out = context.in,
            .pure = true,
            .passes = is_identity,
            .cost = 1.0 * context.in[0].width()};
  }

  void process(const Tick& tick) override {
    const Pointwise map{function_, static_cast<float>(gain_), static_cast<float>(offset_),
                        static_cast<float>(low_.value_or(-max_float)),
                        static_cast<float>(high_.value_or(max_float))};
    const SignalView in = tick.in[0].signal.slice_frames(tick.frames);
    for (int c = 0; c < in.channels; ++c) map.transform_samples(in[c], tick.out[0].signal[c]);
  }

 private:
  Function function_ = Function::identity;
  double gain_ = 1;
  double offset_ = 0;
  std::optional<double> low_;
  std::optional<double> high_;
};

}  // namespace

NodeType map_node() {
  NodeType type = signal_node<Map>(
      "map", "Transforms each sample: y = clip(gain * function(x) + offset, low, high).");
  type.role = NodeRole::network_input;
  return type;
}

}  // namespace avrflow
