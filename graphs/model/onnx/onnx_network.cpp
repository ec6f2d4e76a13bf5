#include "graphs/model/onnx/onnx_network.hpp"

#include "nodes/contract/signal.hpp"

namespace avrflow {

namespace {

using Tensor = OnnxGraph::Tensor;
using Integers = OnnxGraph::Integers;

constexpr Index channel_axis = 1;
constexpr Index time_axis = 2;

Tensor add_slice(OnnxGraph& onnx, const Tensor& x, Index axis, Index begin, Index step = 1) {
  return onnx.add_operator("Slice",
                           {x, onnx.add_integer_constant({begin}),
                            onnx.add_integer_constant({std::numeric_limits<Index>::max()}),
                            onnx.add_integer_constant({axis}), onnx.add_integer_constant({step})});
}

/// Returns `x` without the final frames that `other` lacks.
Tensor add_truncation(OnnxGraph& onnx, const Tensor& x, const Tensor& other) {
  const Tensor length = onnx.add_operator(
      "Gather", {onnx.add_operator("Shape", {other}), onnx.add_integer_constant({time_axis})});
  return onnx.add_operator(
      "Slice", {x, onnx.add_integer_constant({0}), length, onnx.add_integer_constant({time_axis})});
}

Tensor add_all_missing(OnnxGraph& onnx, const Tensor& x) {
  const Tensor is_missing =
      onnx.add_operator("Cast", {onnx.add_operator("IsNaN", {x})}, {{"to", OnnxGraph::float_type}});
  return onnx.add_operator("ReduceMin", {is_missing}, {{"axes", Integers{channel_axis}}});
}

/// Pads only the input, as the network node does: hidden activations are nonzero in the padding.
Tensor add_input(OnnxGraph& onnx, const Tensor& features, const Network& network, int group,
                 Index first_frame) {
  const Tensor x = network.get_group_count() == 1
                       ? features
                       : add_slice(onnx, features, channel_axis, group, network.get_group_count());
  const Tensor padding =
      onnx.add_integer_constant({0, 0, -first_frame, 0, 0, network.get_context_after()});
  Tensor y = onnx.add_operator(
      "Pad", {onnx.add_operator("Where", {onnx.add_operator("IsNaN", {x}), onnx.add_scalar(0), x}),
              padding});
  if (!network.has_gap_input()) return y;
  return onnx.add_operator(
      "Concat",
      {y, onnx.add_operator("Pad", {add_all_missing(onnx, x), padding, onnx.add_scalar(1)})},
      {{"axis", channel_axis}});
}

Tensor add_layer(OnnxGraph& onnx, const Tensor& x, const Network& network, std::size_t i) {
  const Layer& layer = network.get_layers()[i];
  const std::span weights(network.weights);
  const Index kernel = network.get_kernel_offset(i);
  const Index bias = network.get_bias_offset(i);
  Tensor y = onnx.add_operator(
      "Conv",
      {x,
       onnx.add_float_constant(weights.subspan(kernel, bias - kernel),
                               {layer.channels, network.get_input_count(i), layer.kernel}),
       onnx.add_float_constant(weights.subspan(bias, layer.channels), {layer.channels})},
      {{"strides", Integers{layer.stride}}, {"dilations", Integers{layer.dilation}}});
  const std::map<Activation, std::string> operators{
      {Activation::relu, "Relu"}, {Activation::tanh, "Tanh"}, {Activation::logistic, "Sigmoid"}};
  if (layer.activation != Activation::linear)
    y = onnx.add_operator(operators.at(layer.activation), {y});
  if (!layer.residual) return y;
  const Tensor aligned =
      add_slice(onnx, x, time_axis, Index{layer.get_taps_behind()} * layer.dilation);
  return onnx.add_operator("Add", {y, add_truncation(onnx, aligned, y)});
}

Tensor add_upsampled(OnnxGraph& onnx, const Tensor& coarse, const Tensor& fine, Index first_frame) {
  const Tensor column =
      onnx.add_operator("Unsqueeze", {coarse, onnx.add_integer_constant({time_axis + 1})});
  const Tensor pairs = onnx.add_operator("Concat", {column, column}, {{"axis", time_axis + 1}});
  const Tensor repeated =
      add_slice(onnx, onnx.add_operator("Reshape", {pairs, onnx.add_integer_constant({0, 0, -1})}),
                time_axis, first_frame & 1);
  return onnx.add_operator(
      "Add", {add_truncation(onnx, repeated, fine), add_truncation(onnx, fine, repeated)});
}

}  // namespace

Tensor add_network(OnnxGraph& onnx, const Tensor& x, const Network& network) {
  const auto& operations = network.get_operations();
  // Each tensor starts at the first frame that output 0 needs.
  std::vector<Range> ranges(operations.size());
  network.compute_required_ranges({0, 1}, ranges);
  std::vector<Tensor> outputs;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const Operation& operation = operations[i];
    std::vector<Tensor> in;
    for (const int operand : operation.operands) {
      const Index offset =
          network.get_operand_range(operation, in.size(), ranges[i]).begin - ranges[operand].begin;
      in.push_back(offset ? add_slice(onnx, outputs[operand], time_axis, offset)
                          : outputs[operand]);
    }
    switch (operation.type) {
      case Operation::Type::input:
        outputs.push_back(add_input(onnx, x, network, operation.group, ranges[i].begin));
        break;
      case Operation::Type::convolution:
        outputs.push_back(add_layer(onnx, in[0], network, operation.layer));
        break;
      case Operation::Type::upsample_add:
        outputs.push_back(add_upsampled(onnx, in[0], in[1], ranges[i].begin));
        break;
      case Operation::Type::pool:
        outputs.push_back(onnx.add_operator(
            "Concat", {onnx.add_operator("Mean", in), onnx.add_operator("Max", in)},
            {{"axis", channel_axis}}));
        break;
    }
  }
  const Tensor all_missing =
      add_slice(onnx, add_all_missing(onnx, x), time_axis, 0, network.get_stride());
  return onnx.add_operator(
      "Where", {onnx.add_operator("Greater", {all_missing, onnx.add_scalar(0)}),
                onnx.add_scalar(missing), add_truncation(onnx, outputs.back(), all_missing)});
}

}  // namespace avrflow
