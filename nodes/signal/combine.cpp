#include "nodes/contract/channels.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/contract/node.hpp"

namespace avrflow {
namespace {

enum class Operation { stack, sum, difference, product, min, max, mean };

std::vector<std::string> names(Operation /*unused*/) {
  return {"stack", "sum", "difference", "product", "min", "max", "mean"};
}

template <class Function>
void fold_samples(std::span<float> accumulator, std::span<const float> operand, Function function) {
  for (std::size_t i = 0; i < accumulator.size(); ++i) {
    const float value = function(accumulator[i], operand[i]);
    accumulator[i] = std::isunordered(value, operand[i]) ? missing : value;
  }
}

class Combine : public Node {
 public:
  Params params() override {
    return {param("operation", operation_,
                  "`stack` concatenates the channels. The other operations are element-wise and "
                  "apply from left to right, so `difference` is a - b - c. A single-channel input "
                  "is broadcast to all channels.")};
  }

  Shape prepare(const Context& context) override {
    if (context.in.empty()) fail("combine needs at least one input signal");
    StreamType type = *std::ranges::max_element(context.in, {}, &StreamType::width);
    if (operation_ == Operation::stack) type.names.clear();
    for (const StreamType& in : context.in) {
      if (operation_ == Operation::stack)
        type.names.insert(type.names.end(), in.names.begin(), in.names.end());
      else if (in.width() != 1 && in.width() != type.width())
        fail(
            "signals of {} and {} channels can only be stacked: an element-wise operation needs "
            "equal channel counts, or 1",
            type.width(), in.width());
      if (type.width() > limits::max_channels)
        fail("{} stacked channels exceed the limit of {}", type.width(), limits::max_channels);
    }
    type.names = make_names_unique(std::move(type.names));
    return {.out = {type},
            .pure = true,
            .passes = context.in.size() == 1,
            .offset_effect =
                operation_ == Operation::stack ? OffsetEffect::preserved : OffsetEffect::arbitrary};
  }

  void process(const Tick& tick) override {
    const SignalSpan out = tick.out[0].signal;
    int output_channel = 0;
    for (const Input& input : tick.in) {
      const SignalView in = input.signal.slice_frames(tick.frames);
      if (operation_ == Operation::stack)
        for (int c = 0; c < in.channels; ++c)
          std::ranges::copy(in[c], out[output_channel++].begin());
      else
        for (int c = 0; c < out.channels; ++c)
          apply_operation(out[c], in[c % in.channels], &input == tick.in.data());
    }
    if (operation_ != Operation::mean) return;
    for (int c = 0; c < out.channels; ++c)
      for (float& sum : out[c]) sum /= static_cast<float>(tick.in.size());
  }

 private:
  void apply_operation(std::span<float> accumulator, std::span<const float> operand,
                       bool is_first_input) const {
    using enum Operation;
    if (is_first_input)
      std::ranges::copy(operand, accumulator.begin());
    else if (operation_ == sum || operation_ == mean)
      fold_samples(accumulator, operand, std::plus());
    else if (operation_ == difference)
      fold_samples(accumulator, operand, std::minus());
    else if (operation_ == product)
      fold_samples(accumulator, operand, std::multiplies());
    else if (operation_ == min)
      fold_samples(accumulator, operand, [](float a, float b) { return std::min(a, b); });
    else
      fold_samples(accumulator, operand, [](float a, float b) { return std::max(a, b); });
  }

  Operation operation_ = Operation::stack;
};

}  // namespace

NodeType combine_node() {
  return {"combine",
          "Concatenates the channels of signals with the same rate, or combines them element-wise.",
          {{"signals", {Kind::signal}, true}},
          {{"signal", {Kind::signal}}},
          make<Combine>};
}

}  // namespace avrflow
