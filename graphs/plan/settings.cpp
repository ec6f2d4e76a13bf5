#include "graphs/plan/settings.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

void check_type(const Value& type, const Value& value) {
  static const std::vector<std::string> types{"any",      "boolean", "integer", "number",
                                              "duration", "text",    "path"};
  const std::string& name = types[type ? decode_choice(type, types) : 0];
  if (!value) return;
  if (name == "boolean") decode_as<bool>(value);
  if (name == "integer") decode_as<Index>(value);
  if (name == "number") decode_as<double>(value);
  if (name == "duration") decode_as<Duration>(value);
  if (name == "text" || name == "path") decode_as<std::string>(value);
}

/// The number of values in the tree, plus one for every 128 bytes of text.
Index compute_value_size(const Value& value) {
  Index total = 1 + std::ssize(value.text) / 128;
  for (const Value& item : value.items) total += compute_value_size(item);
  return total;
}

/// `remaining_value_count` bounds the exponential growth of a parameter passed twice per level.
Value replace_param_references(const Value& value, const Value& values,
                               Index& remaining_value_count) {
  Value result = value;
  if (value.text.starts_with("$$")) {
    result.text.erase(0, 1);
  } else if (value.text.starts_with('$')) {
    const std::string name = value.text.substr(1);
    if (values[name].key != name || name.empty())
      fail(value.location, "the graph has no parameter \"{:.60}\"{}", name,
           format_suggestion(name, values.get_keys()));
    if ((remaining_value_count -= compute_value_size(values[name])) < 0)
      fail(value.location, "parameter substitution exceeds the limit of {} values",
           limits::max_graph_values);
    result = values[name];
    result.key = value.key;
    result.key_location = value.key_location;
  } else {
    for (Value& item : result.items)
      item = replace_param_references(item, values, remaining_value_count);
  }
  return result;
}

/// A setting names a parameter of the graph or, as a map, a node.
std::optional<Error> check_setting_name(const GraphSpec& graph, const Value& setting) {
  const bool is_map = setting.has_type(Value::Type::map);
  if (graph.root["params"][setting.key] || (is_map && graph.root["nodes"][setting.key]))
    return std::nullopt;
  return Error(
      fmt::format(
          "{} has no {} \"{:.60}\"{}", graph.get_file(), is_map ? "node" : "parameter", setting.key,
          format_suggestion(setting.key, graph.root[is_map ? "nodes" : "params"].get_keys())),
      setting.key_location);
}

}  // namespace

Settings::Settings(const GraphSpec& graph, const Value& overrides, std::vector<Error>& errors) {
  const Value& params = graph.root["params"];
  for (const Value& declared : params.items) {
    const Value& value = overrides[declared.key] ? overrides[declared.key] : declared["default"];
    values_.set_item(declared.key, value);
    try {
      if (!value && declared["default"].key.empty()) {
        is_complete_ = false;
        if (overrides.location.file.empty())
          fail(overrides.location, "required parameter of {} is missing; give {}", graph.get_file(),
               Setting{"set", declared.key + "=VALUE"});
        fail(overrides.location, "required parameter of {} is missing", graph.get_file());
      }
      check_type(declared["type"], value);
    } catch (const Error& error) {
      errors.emplace_back(declared.key + ": " + error.cause, error.place, error.settings);
    }
  }
  for (const Value& item : overrides.items) {
    if (const auto error = check_setting_name(graph, item))
      errors.push_back(*error);
    else if (!params[item.key])
      node_overrides_.set_item(item.key, item);
  }
}

Graph apply_settings(const Graph& graph, const Value& settings) {
  if (settings.items.empty()) return graph;
  Value root = graph->root;
  std::vector<Error> errors;
  for (const Value& item : settings.items) {
    if (const auto error = check_setting_name(*graph, item))
      errors.push_back(*error);
    else if (!root["params"][item.key])
      root.merge_items(
          Value::map({{"nodes", Value::map({{item.key, escape_dollar_signs(item)}})}}));
    else if (item)
      root.merge_items(
          Value::map({{"params", Value::map({{item.key, Value::map({{"default", item}})}})}}));
  }
  throw_if_errors(errors);
  return std::make_shared<GraphSpec>(std::move(root));
}

Value Settings::substitute_params(const Value& value) const {
  Index remaining_value_count = limits::max_graph_values;
  return replace_param_references(value, values_, remaining_value_count);
}

Value Settings::resolve_node_params(const Value& node) const {
  Value result = node;
  // An inline graph has parameters of its own.
  const bool is_inline = node["use"].has_type(Value::Type::map);
  if (is_inline) result.set_item("use", {});
  result = substitute_params(result);
  if (is_inline) result.set_item("use", node["use"]);
  result.merge_items(node_overrides_[node.key]);
  return result;
}

Value escape_dollar_signs(Value value) {
  if (value.text.starts_with('$')) value.text = fmt::format("${}", value.text);
  for (Value& item : value.items) item = escape_dollar_signs(std::move(item));
  return value;
}

}  // namespace avrflow
