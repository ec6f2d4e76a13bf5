// A parameter is declared once, beside the field that holds it:
//
//   param("span", span_, "Length of the averaging window.").at_least(1)
//
// The field's initial value is the default. The declaration drives validation, help, the node
// reference, the JSON Schema and model serialization.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <vector>
#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {

/// A tree of untyped strings. The parameter that receives a value determines how it is parsed.
struct Value {
  enum class Type { none, scalar, list, map };

  Type type = Type::none;
  std::string text;          ///< The content of a scalar.
  std::vector<Value> items;  ///< The children of a list or a map, in order.
  SourceLocation location;
  std::string key;  ///< Its key, if the parent is a map.
  SourceLocation key_location;
  bool is_unquoted = false;  ///< An encoded number or boolean, which JSON output does not quote.
  bool is_text = false;  ///< A string, which YAML output quotes if it would parse as another type.

  static Value create_scalar(std::string text) { return {Type::scalar, std::move(text)}; }
  static Value create_number(std::string text) {
    return {.type = Type::scalar, .text = std::move(text), .is_unquoted = true};
  }
  static Value create_list(std::vector<Value> items = {}) {
    return {Type::list, "", std::move(items)};
  }
  static Value map(const std::vector<std::pair<std::string, Value>>& items = {});

  bool has_type(Type other) const { return type == other; }
  explicit operator bool() const { return type != Type::none; }

  /// The item with key `name`, or a value of Type::none.
  const Value& operator[](std::string_view name) const;
  /// Adds or replaces the item with key `name`.
  Value& set_item(const std::string& name, Value item);
  /// `set_item` for a dotted path such as "optimiser.rate". Creates the intermediate maps.
  void set_path(std::string_view path, Value item);
  /// Sets each item of `other`. Maps that are present in both are merged recursively.
  void merge_items(const Value& other);
  std::vector<std::string> get_keys() const;
};

/// A file path. In a graph file it is relative to that file's directory.
struct Path {
  std::string name;
};

struct Param;
using Params = std::vector<Param>;

struct Param {
  enum class Type { boolean, integer, number, duration, text, path, choice, group };

  std::string name;
  std::string doc;
  Type type = Type::text;
  bool is_list = false;  ///< A single value is accepted as a list of length 1.
  bool is_required = false;
  double min_value = -std::numeric_limits<double>::infinity();
  double max_value = std::numeric_limits<double>::infinity();
  std::string unit;
  std::vector<std::string> choices;
  std::function<Params()> get_group_params;  ///< The parameters of a group, with their defaults.
  std::function<void(const Param&, const Value&)> set_value;
  std::function<Value()> get_value;

  Param required() &&;
  Param at_least(double lower_bound) &&;
  Param between(double lower_bound, double upper_bound) &&;
  Param in(std::string unit_name) &&;
  /// Rejects a non-integer duration without a unit, which was probably meant as seconds.
  Param require_integer_samples() &&;
};

/// Assigns each parameter from the map `values`. Returns the errors, which name `owner`.
std::vector<Error> assign_params(const Params& params, const Value& values,
                                 const std::string& owner);

/// Returns the parameters as a map, including those that have their default values.
Value serialize_params(const Params& params);

/// These throw an Error at `value.location` if `value` does not parse as the type of `field`.
void decode(const Value& value, bool& field);
void decode(const Value& value, int& field);
void decode(const Value& value, Index& field);
void decode(const Value& value, double& field);
void decode(const Value& value, Duration& field);
void decode(const Value& value, std::string& field);
void decode(const Value& value, Path& field);
std::size_t decode_choice(const Value& value, const std::vector<std::string>& choices);

Value encode(bool field);
Value encode(int field);
Value encode(Index field);
Value encode(double field);
Value encode(Duration field);
Value encode(const std::string& field);
Value encode(const char* field);
Value encode(const Path& field);

/// An enum with consecutive values from 0, and an overload of `names` in its namespace.
template <class T>
concept Choice = requires(T choice) {
  names(choice);
};

/// A struct of parameters, written as a map.
template <class T>
concept Group = requires(T group) {
  group.params();
};

template <Choice T>
void decode(const Value& value, T& field) {
  field = static_cast<T>(decode_choice(value, names(field)));
}

template <Choice T>
Value encode(T field) {
  return Value::create_scalar(names(field).at(static_cast<std::size_t>(field)));
}

template <Group T>
void decode(const Value& value, T& field) {
  const auto errors =
      assign_params(field.params(), value, value.key.empty() ? "this item" : value.key);
  if (!errors.empty()) throw Error(errors.front());
}

template <Group T>
Value encode(T field) {
  return serialize_params(field.params());
}

template <class T>
void decode(const Value& value, std::vector<T>& field) {
  field.clear();
  if (!value.has_type(Value::Type::list)) return decode(value, field.emplace_back());
  for (const Value& item : value.items) decode(item, field.emplace_back());
}

template <class T>
Value encode(const std::vector<T>& field) {
  Value list = Value::create_list();
  for (const T& item : field) list.items.push_back(encode(item));
  return list;
}

template <class T>
void decode(const Value& value, std::optional<T>& field) {
  decode(value, field.emplace());
}

template <class T>
Value encode(const std::optional<T>& field) {
  return field ? encode(*field) : Value();
}

template <class T>
T decode_as(const Value& value) {
  T field{};
  decode(value, field);
  return field;
}

namespace detail {

void check_range(const Param& param, const Value& value);

template <class T>
void set_param_type(Param& param) {
  using enum Param::Type;
  if constexpr (std::is_same_v<T, bool>) {
    param.type = boolean;
  } else if constexpr (std::is_arithmetic_v<T>) {
    param.type = std::is_integral_v<T> ? integer : number;
  } else if constexpr (std::is_same_v<T, Duration>) {
    param.type = duration;
  } else if constexpr (std::is_same_v<T, Path>) {
    param.type = path;
  } else if constexpr (Choice<T>) {
    param.type = choice;
    param.choices = names(T{});
  } else if constexpr (Group<T>) {
    param.type = group;
    param.get_group_params = [] {
      static T defaults;
      return defaults.params();
    };
  } else if constexpr (!std::is_same_v<T, std::string>) {
    param.is_list |= std::is_same_v<T, std::vector<typename T::value_type>>;
    set_param_type<typename T::value_type>(param);
  }
}

}  // namespace detail

template <class T>
Param param(std::string name, T& field, std::string doc) {
  Param result{std::move(name), std::move(doc)};
  detail::set_param_type<T>(result);
  result.set_value = [&field](const Param& self, const Value& value) {
    decode(value, field);
    detail::check_range(self, value);
  };
  result.get_value = [&field] { return encode(field); };
  return result;
}

/// Concatenates the lists, for a node that exposes a group's parameters as its own.
Params operator+(Params first, const Params& second);

}  // namespace avrflow
