#include "graphs/model/onnx/onnx_graph.hpp"

#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>
#include "graphs/spec/graph.hpp"

namespace avrflow {
namespace {

using Message = protozero::pbf_writer;

// The field numbers of onnx.proto. Linking its generated code would increase start-up time.
// clang-format off
struct Model { enum { ir_version = 1, producer_name = 2, producer_version = 3, graph = 7, opset_import = 8, metadata_props = 14 }; };
struct OperatorSet { enum { version = 2 }; };
struct Entry { enum { key = 1, value = 2 }; };
struct GraphProto { enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 }; };
struct Operator { enum { input = 1, output = 2, op_type = 4, attribute = 5 }; };
struct Attribute { enum { name = 1, i = 3, ints = 8, type = 20 }; };
struct Constant { enum { dims = 1, data_type = 2, name = 8, raw_data = 9 }; };
struct ValueInfo { enum { name = 1, type = 2 }; };
struct Type { enum { tensor_type = 1 }; };
struct TensorType { enum { elem_type = 1, shape = 2 }; };
struct TensorShape { enum { dim = 1 }; };
struct Dimension { enum { dim_value = 1, dim_param = 2 }; };
// clang-format on

constexpr int int64_type = 7;
constexpr int int_attribute = 2;
constexpr int ints_attribute = 7;

void add_value_info(std::string& bytes, int field, const std::string& name, int channel_count,
                    const std::string& length_name) {
  Message graph(bytes);
  Message info(graph, field);
  info.add_string(ValueInfo::name, name);
  Message type(info, ValueInfo::type);
  Message tensor(type, Type::tensor_type);
  tensor.add_int32(TensorType::elem_type, OnnxGraph::float_type);
  Message shape(tensor, TensorType::shape);
  for (const int size : {1, channel_count})
    Message(shape, TensorShape::dim).add_int64(Dimension::dim_value, size);
  Message(shape, TensorShape::dim).add_string(Dimension::dim_param, length_name);
}

}  // namespace

OnnxGraph::Tensor OnnxGraph::add_input(const std::string& name, int channel_count,
                                       const std::string& length_name) {
  add_value_info(graph_, GraphProto::input, name, channel_count, length_name);
  return name;
}

void OnnxGraph::add_output(const Tensor& source, const std::string& name, int channel_count,
                           const std::string& length_name) {
  add_operator("Identity", {source}, {}, name);
  add_value_info(graph_, GraphProto::output, name, channel_count, length_name);
}

OnnxGraph::Tensor OnnxGraph::add_constant(int type, const Integers& shape,
                                          std::span<const std::byte> bytes) {
  Tensor name = fmt::format("constant_{}", generated_name_count_++);
  Message graph(graph_);
  Message tensor(graph, GraphProto::initializer);
  for (const Index size : shape) tensor.add_int64(Constant::dims, size);
  tensor.add_int32(Constant::data_type, type);
  tensor.add_string(Constant::name, name);
  tensor.add_bytes(Constant::raw_data, reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return name;
}

OnnxGraph::Tensor OnnxGraph::add_float_constant(std::span<const float> values,
                                                const Integers& shape) {
  return add_constant(float_type, shape, std::as_bytes(values));
}

OnnxGraph::Tensor OnnxGraph::add_scalar(double value) {
  const auto float_value = static_cast<float>(value);
  return add_float_constant({&float_value, 1}, {});
}

OnnxGraph::Tensor OnnxGraph::add_integer_constant(const Integers& values) {
  return add_constant(int64_type, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

OnnxGraph::Tensor OnnxGraph::add_operator(const std::string& op, const std::vector<Tensor>& inputs,
                                          const Attributes& attributes, Tensor name) {
  if (name.empty()) name = fmt::format("{}_{}", op, generated_name_count_++);
  Message graph(graph_);
  Message node(graph, GraphProto::node);
  for (const Tensor& input : inputs) node.add_string(Operator::input, input);
  node.add_string(Operator::output, name);
  node.add_string(Operator::op_type, op);
  for (const auto& [key, value] : attributes) {
    Message attribute(node, Operator::attribute);
    attribute.add_string(Attribute::name, key);
    const Index* const scalar_value = std::get_if<Index>(&value);
    attribute.add_int32(Attribute::type, scalar_value ? int_attribute : ints_attribute);
    for (const Index item : scalar_value ? Integers{*scalar_value} : std::get<Integers>(value))
      attribute.add_int64(scalar_value ? Attribute::i : Attribute::ints, item);
  }
  return name;
}

std::string OnnxGraph::serialize_model(const std::map<std::string, std::string>& metadata) const {
  std::string graph = graph_;
  Message(graph).add_string(GraphProto::name, "avrflow");
  std::string bytes;
  Message model(bytes);
  model.add_int64(Model::ir_version, 7);
  model.add_string(Model::producer_name, "avrflow");
  model.add_string(Model::producer_version, get_version());
  model.add_message(Model::graph, graph);
  Message(model, Model::opset_import).add_int64(OperatorSet::version, 13);
  for (const auto& [key, value] : metadata) {
    Message entry(model, Model::metadata_props);
    entry.add_string(Entry::key, key);
    entry.add_string(Entry::value, value);
  }
  return bytes;
}

}  // namespace avrflow
