// Writes an ONNX file of opset 13, operator by operator.
#pragma once

#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "nodes/contract/index.hpp"

namespace avrflow {

class OnnxGraph {
 public:
  using Tensor = std::string;
  using Integers = std::vector<Index>;
  using Attributes = std::map<std::string, std::variant<Index, Integers>>;

  /// ONNX's code for float32, as the operator Cast takes it.
  static constexpr Index float_type = 1;

  /// Both are float32, shaped (1, channels, length) for any length.
  Tensor add_input(const std::string& name, int channel_count, const std::string& length_name);
  void add_output(const Tensor& source, const std::string& name, int channel_count,
                  const std::string& length_name);

  Tensor add_float_constant(std::span<const float> values, const Integers& shape);
  Tensor add_scalar(double value);
  Tensor add_integer_constant(const Integers& values);
  Tensor add_operator(const std::string& op, const std::vector<Tensor>& inputs,
                      const Attributes& attributes = {}, Tensor name = "");

  /// The serialized ModelProto.
  std::string serialize_model(const std::map<std::string, std::string>& metadata) const;

 private:
  Tensor add_constant(int type, const Integers& shape, std::span<const std::byte> bytes);

  std::string graph_;  ///< A GraphProto, whose fields may come in any order.
  int generated_name_count_ = 0;
};

}  // namespace avrflow
