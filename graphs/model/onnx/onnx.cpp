#include "graphs/model/model.hpp"

#include "graphs/model/extract.hpp"
#include "graphs/model/onnx/onnx_graph.hpp"
#include "graphs/model/onnx/onnx_network.hpp"
#include "graphs/spec/json.hpp"
#include "nodes/formats/io/output_file.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/math/network/network_settings.hpp"

namespace avrflow {
namespace {

using Tensor = OnnxGraph::Tensor;

/// The indices of the nodes from the model's features to its scores.
std::vector<int> list_exported_nodes(const Model& model) {
  const auto& nodes = model.get_graph().nodes;
  const Wire features = model.get_output(ModelOutput::features);
  std::vector<int> chain{model.get_network_index()};
  while (nodes[chain.front()].in[0] != features) {
    const int producer = nodes[chain.front()].in[0].node;
    if (nodes[producer].get_role() != NodeRole::network_input)
      fail(model.get_spec()->root.location,
           "the node {} lies between the features and the network, and cannot be exported",
           nodes[producer].name);
    chain.insert(chain.begin(), producer);
  }
  return chain;
}

Tensor add_map(OnnxGraph& onnx, const Tensor& x, const Value& params) {
  const std::string& function = params["function"].text;
  const auto add_param_scalar = [&](const char* name) {
    return onnx.add_scalar(decode_as<double>(params[name]));
  };
  const std::map<std::string, std::string> unary_operators{
      {"identity", "Identity"}, {"abs", "Abs"},   {"negate", "Neg"}, {"sign", "Sign"},
      {"exp", "Exp"},           {"tanh", "Tanh"}, {"asinh", "Asinh"}};
  Tensor y;
  if (unary_operators.contains(function)) {
    y = onnx.add_operator(unary_operators.at(function), {x});
  } else if (function == "square") {
    y = onnx.add_operator("Mul", {x, x});
  } else if (function == "sqrt") {
    y = onnx.add_operator("Sqrt", {onnx.add_operator("Abs", {x})});
  } else if (function == "log") {
    const Tensor epsilon = onnx.add_scalar(std::numeric_limits<float>::min());
    y = onnx.add_operator("Log",
                          {onnx.add_operator("Add", {onnx.add_operator("Abs", {x}), epsilon})});
  } else {
    fail("the map function {} cannot be exported to ONNX", function);
  }
  y = onnx.add_operator(
      "Add", {onnx.add_operator("Mul", {y, add_param_scalar("gain")}), add_param_scalar("offset")});
  if (params["low"]) y = onnx.add_operator("Max", {y, add_param_scalar("low")});
  if (params["high"]) y = onnx.add_operator("Min", {y, add_param_scalar("high")});
  // Only these operators may turn NaN into a number. OpenVINO miscompiles a chain of Where nodes.
  if (function != "sign" && !params["low"] && !params["high"]) return y;
  return onnx.add_operator("Where", {onnx.add_operator("IsNaN", {x}), x, y});
}

Value build_stream_metadata(const std::string& name, const StreamType& type, bool has_rate) {
  return Value::map({{"name", encode(name)},
                     {"channels", encode(type.names)},
                     {"rate", has_rate ? encode(type.clock.get_frame_rate()) : Value()},
                     {"samples_per_frame", encode(type.clock.step.get_value())}});
}

Value build_node_metadata(const Plan& plan, const Stage& stage) {
  const auto get_local_name = [](const FlatNode& node) {
    return encode(node.name.substr(node.name.find('/') + 1));
  };
  Value in = Value::create_list();
  for (const Wire wire : stage.spec->in)
    in.items.push_back(get_local_name(plan.graph->nodes[wire.node]));
  Value metadata = Value::map(
      {{"name", get_local_name(*stage.spec)}, {"use", encode(stage.spec->type->name)}, {"in", in}});
  metadata.merge_items(serialize_params(stage.node->params()));
  return metadata;
}

}  // namespace

Value export_onnx(const Model& model, const std::string& path) {
  const std::vector<int> chain = list_exported_nodes(model);
  Job job;
  const Plan plan = plan_model(model, job);
  const StreamType& features = plan.stages[chain.front()].context.in[0];
  const Stage& network_stage = plan.stages[chain.back()];
  const Network network = decode_as<NetworkSettings>(network_stage.spec->params)
                              .build_network(network_stage.context.in[0]);

  OnnxGraph onnx;
  Tensor x = onnx.add_input("features", features.width(), "samples");
  // A window node only changes the stream type; the network's first layer implements it.
  for (const int i : std::span(chain).first(chain.size() - 1))
    if (!plan.stages[i].shape.passes)
      x = add_map(onnx, x, serialize_params(plan.stages[i].node->params()));
  onnx.add_output(add_network(onnx, x, network), "scores", network.get_output_count(), "frames");

  Value preprocessing = Value::create_list();
  Value decoding = Value::create_list();
  for (int i = 1; i < std::ssize(plan.stages); ++i) {
    const Stage& stage = plan.stages[i];
    if (stage.shape.passes || std::ranges::count(chain, i)) continue;
    (i < chain.back() ? preprocessing : decoding).items.push_back(build_node_metadata(plan, stage));
  }
  const auto rate = model.get_input().rate;
  Value metadata = Value::map(
      {{"rate", encode(rate)},
       {"preprocessing", preprocessing},
       {"input", build_stream_metadata("features", features, rate.has_value())},
       {"reach", Value::map({{"before", encode(network.get_context_before())},
                             {"after", encode(network.get_context_after())},
                             {"stride", encode(network.get_stride())},
                             {"period", encode(network.get_stride() * network.get_period())}})},
       {"output", build_stream_metadata("scores", network_stage.shape.out[0], rate.has_value())},
       {"decoding", decoding}});
  OutputFile file(path, {"network", "avrflow"});
  file.write_bytes(onnx.serialize_model({{"avrflow", format_json(metadata)}}));
  file.commit_output();
  return metadata;
}

}  // namespace avrflow
