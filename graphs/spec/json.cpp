#include "graphs/spec/json.hpp"

#include <nlohmann/json.hpp>

#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

using Json = nlohmann::ordered_json;

Json convert_tree(const Value& value) {
  if (!value) return nullptr;
  if (value.has_type(Value::Type::scalar))
    return value.is_unquoted ? Json::parse(value.text) : Json(value.text);
  Json container = value.has_type(Value::Type::map) ? Json::object() : Json::array();
  for (const Value& item : value.items)
    (container.is_object() ? container[item.key] : container.emplace_back()) = convert_tree(item);
  return container;
}

Value convert_tree(const Json& json, int depth) {
  if (depth > limits::max_nesting_depth)
    fail("JSON nesting depth exceeds the limit of {}", limits::max_nesting_depth);
  if (json.is_null()) return {};
  if (json.is_string()) return Value::create_scalar(json.get<std::string>());
  if (json.is_primitive()) return Value::create_number(json.dump());
  Value container = json.is_object() ? Value::map() : Value::create_list();
  for (auto item = json.begin(); item != json.end(); ++item)
    container.items.emplace_back(convert_tree(*item, depth + 1)).key =
        json.is_object() ? item.key() : "";
  return container;
}

}  // namespace

std::string format_json(const Value& value, int indent) {
  return convert_tree(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

Value parse_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) fail("the text is not valid JSON");
  return convert_tree(json, 0);
}

}  // namespace avrflow
