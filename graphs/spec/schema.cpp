#include "graphs/spec/schema.hpp"

#include <array>

#include "graphs/spec/graph.hpp"
#include "graphs/spec/yaml.hpp"

namespace avrflow {
namespace {

/// The part of the schema that is not generated from parameter declarations.
constexpr const char* base_schema = R"yaml(
$schema: "http://json-schema.org/draft-07/schema#"
title: avrflow graph
type: object
properties:
  about: {type: string, description: The purpose of the graph.}
  format: {type: integer, description: The file format version of a saved model.}
  inputs: {type: object, description: The input streams of the graph.}
  params:
    type: object
    description: The parameters of the graph. $name is replaced by the value of a parameter.
    additionalProperties:
      propertyNames: {enum: [type, default, about]}
      properties:
        type: {enum: [any, boolean, integer, number, duration, text, path]}
        default: {}
        about: {type: string}
  nodes:
    type: object
    description: The nodes of the graph, by name.
    propertyNames: {pattern: "^[^./]+$"}
    additionalProperties: {$ref: "#/definitions/node"}
  outputs: {$ref: "#/definitions/streams"}
  training: {type: object, description: How a saved model was trained.}
definitions:
  open:
    description: A reference to a graph parameter, or null for the default.
    type: [string, "null"]
    pattern: '^\$'
  duration:
    description: 50ms, 0.05s, or a number of samples.
    type: [number, string]
    pattern: '^\+?[0-9.]+([eE][-+]?[0-9]+)? ?([mM][iI][nN]|[mMuUµ]?[sS])?$'
  streams:
    description: Each is the name of an input or a node, or node.port.
    type: [string, array, object]
    items: {type: string}
    additionalProperties: {type: string}
  node:
    type: object
    required: [use]
    properties:
      use: {description: "A node type, a shipped graph, the path of a graph file, or a graph."}
      in: {$ref: "#/definitions/streams"}
)yaml";

Value create_reference(const std::string& name) {
  return Value::map({{"$ref", encode("#/definitions/" + name)}});
}

Value build_object_schema(const Params& params, Value properties = Value::map());

Value build_value_schema(const Param& param) {
  using enum Param::Type;
  if (param.type == duration) return create_reference("duration");
  if (param.type == group) return build_object_schema(param.get_group_params());
  if (param.type == choice) return Value::map({{"enum", encode(param.choices)}});
  if (param.type == text || param.type == path)
    return Value::map({{"type", encode(std::vector<std::string>{"string", "number"})}});
  constexpr std::array type_names{"boolean", "integer", "number"};
  Value schema =
      Value::map({{"type", encode(type_names.at(static_cast<std::size_t>(param.type)))}});
  if (std::isfinite(param.min_value)) schema.set_item("minimum", encode(param.min_value));
  if (std::isfinite(param.max_value)) schema.set_item("maximum", encode(param.max_value));
  return schema;
}

Value build_property_schema(const Param& param) {
  Value alternatives = Value::create_list({build_value_schema(param), create_reference("open")});
  if (param.is_list)
    alternatives.items.push_back(
        Value::map({{"type", encode("array")}, {"items", Value::map({{"anyOf", alternatives}})}}));
  Value schema = Value::map({{"description", encode(param.doc)}, {"anyOf", alternatives}});
  const Value default_value = param.get_value();
  if (!param.is_required && !default_value.text.empty()) schema.set_item("default", default_value);
  return schema;
}

Value build_object_schema(const Params& params, Value properties) {
  std::vector<std::string> required;
  for (const Param& param : params) {
    properties.set_item(param.name, build_property_schema(param));
    if (param.is_required) required.push_back(param.name);
  }
  Value schema = Value::map({{"type", encode("object")},
                             {"properties", properties},
                             {"additionalProperties", encode(false)}});
  if (!required.empty()) schema.set_item("required", encode(required));
  return schema;
}

Value build_node_type_schema(const NodeType& type) {
  Value input_schema = Value::map();
  std::vector<std::string> ports;
  for (const Port& port : type.inputs) ports.push_back(port.name);
  if (!ports.empty()) input_schema.set_path("propertyNames.enum", encode(ports));
  Value common_properties =
      Value::map({{"use", Value::map({{"description", encode(type.purpose)}})}});
  if (!ports.empty()) common_properties.set_item("in", input_schema);

  Value conditional = Value::map();
  conditional.set_path("if.properties.use.const", encode(type.name));
  conditional.set_path("if.required", Value::create_list({encode("use")}));
  const auto node = type.make();
  conditional.set_item("then", build_object_schema(node->params(), common_properties));
  return conditional;
}

}  // namespace

Value build_graph_schema(const std::vector<NodeType>& types) {
  Value schema = parse_yaml(base_schema, "<schema>");
  schema.set_item("additionalProperties", encode(false));
  InputSpec input;
  Value input_schema = build_object_schema(input.params());
  input_schema.set_item("type", encode(std::vector<std::string>{"object", "null"}));
  schema.set_path("properties.inputs.additionalProperties", input_schema);

  std::vector<std::string> names = list_shipped_graph_names();
  Value cases = Value::create_list();
  for (const NodeType& type : types) {
    if (std::ranges::find(names, type.name) == names.end()) names.push_back(type.name);
    cases.items.push_back(build_node_type_schema(type));
  }
  std::ranges::sort(names);
  const Value path_or_parameter =
      Value::map({{"type", encode("string")}, {"pattern", encode("[./$]")}});
  schema.set_path("definitions.node.properties.use.anyOf",
                  Value::create_list({Value::map({{"enum", encode(names)}}), path_or_parameter,
                                      Value::map({{"$ref", encode("#")}})}));
  schema.set_path("definitions.node.allOf", cases);
  return schema;
}

}  // namespace avrflow
