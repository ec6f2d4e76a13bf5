#include "nodes/math/network/network.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {

Params Layer::params() {
  return {
      param("channels", channels, "The number of output channels.")
          .between(1, limits::max_channels),
      param("kernel", kernel, "The number of taps in each filter.")
          .between(1, limits::max_window_frames),
      param("stride", stride, "Input frames per output frame.")
          .between(1, limits::max_window_frames),
      param("dilation", dilation, "The tap spacing, in input frames.")
          .between(1, limits::max_window_frames),
      param("ahead", ahead, "The number of look-ahead taps; by default, kernel / 2.").at_least(0),
      param("residual", residual, "Add the layer's input to its output."),
      param("activation", activation, "The activation function."),
      param("skip", skip,
            "The number of an earlier layer, counted from 1, at twice the previous layer's rate. "
            "The input is then the sum of its output and the previous layer's, with each frame of "
            "that repeated.")
          .at_least(1),
      param("groups", groups,
            "Apply the same filters to this many groups of channels: input channel i is in group i "
            "modulo groups. Only the first layers can have groups. The next layer reads the mean "
            "over the groups, then the maximum.")
          .between(1, limits::max_channels),
  };
}

Network::Network(int channels, std::vector<Layer> layers, bool gap_input)
    : channel_count_(channels), gap_input_(gap_input), layers_(std::move(layers)), offsets_{0} {
  if (layers_.empty() || std::ssize(layers_) > limits::max_layers)
    fail("the network has {} layers; expected 1 to {}", layers_.size(), limits::max_layers);
  const int group_count = get_group_count();
  if (channels % group_count != 0)
    fail("layer 1: groups is {}; expected a divisor of the {} input channels", group_count,
         channels);
  if (layers_.back().groups > 1) fail("the last layer must not have groups");
  std::vector<int> outputs;  // Of the previous layer, for each group.
  outputs.reserve(group_count);
  for (int group = 0; group < group_count; ++group)
    outputs.push_back(add_operation({.channel_count = channels / group_count, .group = group}));
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    if (layer.groups.value_or(1) == 1 && outputs.size() > 1) outputs = {add_pool(outputs)};
    if (layer.groups.value_or(1) != std::ssize(outputs))
      fail("layer {}: groups is {}; expected {}, as in the previous layer", i + 1, *layer.groups,
           outputs.size());
    if (layer.skip) outputs[0] = add_skip_connection(i, outputs[0]);
    add_weights(i, operations_[outputs[0]].channel_count);
    for (int& output : outputs) output = add_convolution(i, output);
    check_buffer_size(i);
  }
  weights.resize(offsets_.back());
}

int Network::add_operation(Operation operation) {
  operations_.push_back(std::move(operation));
  return static_cast<int>(operations_.size()) - 1;
}

int Network::add_pool(const std::vector<int>& operands) {
  Operation pool = operations_[operands[0]];
  pool.type = Operation::Type::pool;
  pool.operands = operands;
  pool.channel_count *= 2;
  return add_operation(pool);
}

int Network::add_skip_connection(std::size_t layer_index, int operand) {
  const auto skip_index = static_cast<std::size_t>(*layers_[layer_index].skip - 1);
  if (skip_index >= layer_index || layers_[skip_index].groups > 1)
    fail("layer {}: skip is {}; expected an earlier layer without groups", layer_index + 1,
         skip_index + 1);
  const auto fine = std::ranges::find_if(operations_, [&](const Operation& operation) {
    return operation.type == Operation::Type::convolution && operation.layer == skip_index;
  });
  const Operation& coarse = operations_[operand];
  if (coarse.stride != 2 * fine->stride || coarse.channel_count != fine->channel_count)
    fail(
        "layer {}: skip needs a layer with half the total stride ({}) and the channels ({}) of the "
        "previous layer, not stride {} and {} channels",
        layer_index + 1, coarse.stride, coarse.channel_count, fine->stride, fine->channel_count);
  return add_operation(
      {.type = Operation::Type::upsample_add,
       .operands = {operand, static_cast<int>(fine - operations_.begin())},
       .channel_count = fine->channel_count,
       .stride = fine->stride,
       .context_before = std::max(fine->context_before, coarse.context_before + fine->stride),
       .context_after = std::max(fine->context_after, coarse.context_after)});
}

void Network::add_weights(std::size_t layer_index, int channel_count) {
  const Layer& layer = layers_[layer_index];
  layer_channel_counts_.push_back(channel_count);
  const int input_count = get_input_count(layer_index);
  if (layer.get_taps_behind() < 0)
    fail("layer {}: ahead is {}; expected less than kernel ({})", layer_index + 1,
         layer.get_taps_ahead(), layer.kernel);
  if (layer.residual && input_count != channel_count)
    fail("layer 1: residual must be false when gap_input is true");
  if (layer.residual && (layer.stride != 1 || layer.channels != input_count))
    fail("layer {}: residual requires stride 1 and {} channels, not stride {} and {} channels",
         layer_index + 1, input_count, layer.stride, layer.channels);
  offsets_.push_back(offsets_.back() + (Index{input_count} * layer.kernel + 1) * layer.channels);
}

int Network::add_convolution(std::size_t layer_index, int operand) {
  const Layer& layer = layers_[layer_index];
  const Operation& in = operations_[operand];
  const Index tap_spacing = in.stride * layer.dilation;
  const Operation out{.type = Operation::Type::convolution,
                      .operands = {operand},
                      .channel_count = layer.channels,
                      .stride = in.stride * layer.stride,
                      .layer = layer_index,
                      .context_before = in.context_before + tap_spacing * layer.get_taps_behind(),
                      .context_after = in.context_after + tap_spacing * layer.get_taps_ahead()};
  if (std::max(out.context_before + out.context_after, out.stride) > limits::max_window_frames)
    fail("layer {}: the context ({}) or the total stride ({}) exceeds the limit of {} samples",
         layer_index + 1, out.context_before + out.context_after, out.stride,
         limits::max_window_frames);
  return add_operation(out);
}

// Counts the input samples of every layer so far: for one period, and for its history.
void Network::check_buffer_size(std::size_t layer_index) const {
  const Index period_length = get_period() * get_stride();
  Index sample_count = 0;
  for (const Operation& operation : operations_) {
    const Operation& in = operations_[operation.operands.empty() ? 0 : operation.operands.back()];
    const Layer& layer = layers_[operation.layer];
    // Each stride phase has its own row, of at least two cache lines (32 floats).
    if (operation.type == Operation::Type::convolution)
      sample_count += get_input_count(operation.layer) *
                      (period_length / in.stride + Index{layer.dilation} * (layer.kernel - 1) +
                       32 * layer.stride);
    if (operation.type == Operation::Type::upsample_add)
      sample_count += in.channel_count * (operation.context_after - in.context_after) / in.stride;
  }
  if (sample_count > limits::max_buffered_samples)
    fail("layer {}: the network's buffers would hold {} samples, above the limit of {}",
         layer_index + 1, sample_count, limits::max_buffered_samples);
  if (offsets_.back() > limits::max_weights)
    fail("layer {}: the total weight count {} exceeds the limit of {}", layer_index + 1,
         offsets_.back(), limits::max_weights);
}

Index Network::get_period() const {
  Index period_length = 1;
  for (const Operation& operation : operations_)
    period_length = std::lcm(period_length, operation.stride);
  return period_length / get_stride();
}

Range Network::get_operand_range(const Operation& operation, std::size_t port, Range frames) const {
  if (operation.type == Operation::Type::upsample_add && port == 0)
    return {frames.begin >> 1, (frames.end + 1) >> 1};
  if (operation.type != Operation::Type::convolution) return frames;
  const Layer& layer = layers_[operation.layer];
  return {frames.begin * layer.stride - Index{layer.dilation} * layer.get_taps_behind(),
          (frames.end - 1) * layer.stride + Index{layer.dilation} * layer.get_taps_ahead() + 1};
}

void Network::compute_required_ranges(Range frames, std::span<Range> ranges) const {
  std::ranges::fill(ranges,
                    Range{std::numeric_limits<Index>::max(), std::numeric_limits<Index>::min()});
  ranges.back() = frames;
  for (std::size_t i = operations_.size(); i-- > 0;)
    for (std::size_t port = 0; port < operations_[i].operands.size(); ++port) {
      const Range required = get_operand_range(operations_[i], port, ranges[i]);
      Range& range = ranges[operations_[i].operands[port]];
      range = {std::min(range.begin, required.begin), std::max(range.end, required.end)};
    }
}

double Network::count_multiply_adds() const {
  double total = 0;
  for (const Operation& operation : operations_)
    if (operation.type == Operation::Type::convolution)
      total += 1.0 * get_channel_count(operation.layer) * layers_[operation.layer].kernel *
               operation.channel_count * get_stride() / operation.stride;
  return total;
}

}  // namespace avrflow
