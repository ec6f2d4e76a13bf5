#include "nodes/contract/param.hpp"

#include <fast_float/fast_float.h>

#include <filesystem>

namespace avrflow {
namespace {

const std::string& get_scalar_text(const Value& value, std::string_view expected_type) {
  if (value.has_type(Value::Type::scalar)) return value.text;
  const char* const actual_type = value.has_type(Value::Type::list) ? "a list"
                                  : value                           ? "a map"
                                                                    : "nothing";
  fail(value.location, "expected {}, not {}", expected_type, actual_type);
}

/// Parses a finite number at the start of `text`, and removes it from `text`.
std::optional<double> consume_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

[[noreturn]] void throw_type_error(const Value& value, std::string_view expected_type) {
  const bool has_comma = value.text.find(',') != std::string::npos;
  fail(value.location, "expected {}, not \"{:.60}\"{}", expected_type, value.text,
       has_comma ? "; decimals take a point, and lists take [brackets]" : "");
}

double parse_integer(const Value& value, double max_magnitude) {
  std::string_view text = get_scalar_text(value, "an integer");
  const auto number = consume_number(text);
  if (!number || !text.empty() || *number != std::floor(*number))
    throw_type_error(value, "an integer");
  if (std::abs(*number) > max_magnitude)
    fail(value.location, "the magnitude of {} exceeds the limit of {}", value.text, max_magnitude);
  return *number;
}

std::string convert_to_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

}  // namespace

Param Param::required() && {
  is_required = true;
  return std::move(*this);
}

Param Param::at_least(double lower_bound) && {
  return std::move(*this).between(lower_bound, max_value);
}

Param Param::between(double lower_bound, double upper_bound) && {
  min_value = lower_bound;
  max_value = upper_bound;
  return std::move(*this);
}

Param Param::in(std::string unit_name) && {
  unit = std::move(unit_name);
  return std::move(*this);
}

Param Param::require_integer_samples() && {
  set_value = [set_field = set_value](const Param& self, const Value& value) {
    if (const auto [amount, in_seconds] = decode_as<Duration>(value);
        !in_seconds && amount != std::floor(amount))
      fail(value.location,
           "{0} has no unit, so it counts samples and must be an integer; did you mean {0}s?",
           amount);
    set_field(self, value);
  };
  return std::move(*this);
}

Params operator+(Params first, const Params& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void decode(const Value& value, bool& field) {
  get_scalar_text(value, "true or false");
  field = decode_choice(value, {"false", "true"}) == 1;
}

void decode(const Value& value, int& field) {
  field = static_cast<int>(parse_integer(value, std::numeric_limits<int>::max()));
}

void decode(const Value& value, Index& field) {
  field = static_cast<Index>(parse_integer(value, 0x1p53));
}

void decode(const Value& value, double& field) {
  std::string_view text = get_scalar_text(value, "a number");
  const auto number = consume_number(text);
  if (!number || !text.empty()) throw_type_error(value, "a number");
  field = *number;
}

void decode(const Value& value, Duration& field) {
  constexpr std::string_view expected_type =
      "a duration, such as 50ms, 0.05s or a number of samples";
  const std::string lower_case_text = convert_to_lower_case(get_scalar_text(value, expected_type));
  std::string_view unit = lower_case_text;
  const auto amount = consume_number(unit);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (!amount || *amount < 0) throw_type_error(value, expected_type);
  if (unit.empty())
    field = {*amount, false};
  else if (unit == "min")
    field = {*amount * 60, true};
  else if (unit == "s")
    field = {*amount, true};
  else if (unit == "ms")
    field = {*amount / 1e3, true};
  else if (unit == "us" || unit == "µs")
    field = {*amount / 1e6, true};
  else
    throw_type_error(value, expected_type);
}

void decode(const Value& value, std::string& field) { field = get_scalar_text(value, "text"); }

void decode(const Value& value, Path& field) {
  const std::string& name = get_scalar_text(value, "a file path");
  const auto directory = std::filesystem::path(value.location.file).parent_path();
  field.name = name == "-" || name.empty() ? name : (directory / name).string();
}

std::size_t decode_choice(const Value& value, const std::vector<std::string>& choices) {
  std::string text = convert_to_lower_case(get_scalar_text(value, "one of " + join_names(choices)));
  std::ranges::replace(text, '-', '_');
  const auto match = std::ranges::find(choices, text);
  if (match == choices.end())
    fail(value.location, "\"{:.60}\" is not a valid choice{}", value.text,
         format_suggestion(text, choices));
  return match - choices.begin();
}

Value encode(bool field) { return Value::create_number(field ? "true" : "false"); }
Value encode(int field) { return encode(Index{field}); }
Value encode(Index field) { return Value::create_number(std::to_string(field)); }
Value encode(const char* field) { return encode(std::string(field)); }
Value encode(const Path& field) { return field.name.empty() ? Value() : encode(field.name); }

Value encode(const std::string& field) {
  return {.type = Value::Type::scalar, .text = field, .is_text = true};
}

Value encode(double field) {
  return std::isfinite(field) ? Value::create_number(fmt::format("{}", field)) : Value();
}

Value encode(Duration field) {
  return Value::create_scalar(fmt::format("{}{}", field.amount, field.in_seconds ? "s" : ""));
}

void detail::check_range(const Param& param, const Value& value) {
  if (std::isinf(param.min_value) && std::isinf(param.max_value)) return;
  for (const Value& item : value.items) check_range(param, item);
  if (!value.has_type(Value::Type::scalar)) return;
  double amount = 0;
  if (param.type == Param::Type::duration) {
    // The bounds of a duration are in samples, so a duration in seconds only has to be positive.
    const auto duration = decode_as<Duration>(value);
    if (duration.in_seconds && duration.amount > 0) return;
    amount = duration.amount;
  } else {
    amount = decode_as<double>(value);
  }
  if (amount < param.min_value)
    fail(value.location, "must be at least {}, not {}", param.min_value, value.text);
  if (amount > param.max_value)
    fail(value.location, "must be at most {}, not {}", param.max_value, value.text);
}

std::vector<Error> assign_params(const Params& params, const Value& values,
                                 const std::string& owner) {
  if (values && !values.has_type(Value::Type::map))
    return {Error(owner + " takes a map, such as {name: value}", values.location)};
  std::vector<Error> errors;
  std::vector<std::string> known_names;
  for (const Param& param : params) {
    known_names.push_back(param.name);
    const Value& value = values[param.name];
    try {
      if (value)
        param.set_value(param, value);
      else if (param.is_required)
        errors.emplace_back(fmt::format("{} needs \"{}\"", owner, param.name), values.location);
    } catch (const Error& error) {
      const bool cause_names_param = param.type == Param::Type::group;
      errors.emplace_back(cause_names_param ? error.cause : param.name + ": " + error.cause,
                          error.place);
    }
  }
  for (const Value& item : values.items)
    if (std::ranges::find(known_names, item.key) == known_names.end())
      errors.emplace_back(fmt::format("{} has no parameter \"{:.60}\"{}", owner, item.key,
                                      format_suggestion(item.key, known_names)),
                          item.key_location);
  return errors;
}

Value serialize_params(const Params& params) {
  Value values = Value::map();
  for (const Param& param : params)
    if (Value value = param.get_value()) values.set_item(param.name, std::move(value));
  return values;
}

}  // namespace avrflow
