#include "nodes/contract/param.hpp"

namespace avrflow {

Value Value::map(const std::vector<std::pair<std::string, Value>>& items) {
  Value result{Type::map};
  for (const auto& [name, item] : items) result.set_item(name, item);
  return result;
}

const Value& Value::operator[](std::string_view name) const {
  static const Value empty_value;
  const auto match = std::ranges::find(items, name, &Value::key);
  return has_type(Type::map) && match != items.end() ? *match : empty_value;
}

Value& Value::set_item(const std::string& name, Value item) {
  if (!has_type(Type::map)) items.clear();
  type = Type::map;
  item.key = name;
  const auto match = std::ranges::find(items, name, &Value::key);
  if (match == items.end()) return items.emplace_back(std::move(item));
  return *match = std::move(item);
}

void Value::set_path(std::string_view path, Value item) {
  const std::size_t dot = path.find('.');
  const std::string name(path.substr(0, dot));
  if (dot == std::string_view::npos)
    set_item(name, std::move(item));
  else
    set_item(name, (*this)[name]).set_path(path.substr(dot + 1), std::move(item));
}

void Value::merge_items(const Value& other) {
  for (const Value& item : other.items) {
    const Value& existing_item = (*this)[item.key];
    if (existing_item.has_type(Type::map) && item.has_type(Type::map))
      set_item(item.key, existing_item).merge_items(item);
    else
      set_item(item.key, item);
  }
}

std::vector<std::string> Value::get_keys() const {
  std::vector<std::string> result;
  result.reserve(items.size());
  for (const Value& item : items) result.push_back(item.key);
  return result;
}

}  // namespace avrflow
