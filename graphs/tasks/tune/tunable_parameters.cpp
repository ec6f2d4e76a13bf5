#include "graphs/tasks/tune/tunable_parameters.hpp"

#include <filesystem>
#include <sstream>

#include "graphs/plan/settings.hpp"
#include "nodes/catalogue.hpp"

namespace avrflow {
namespace {

/// A number or a duration.
std::optional<Duration> parse_number_or_duration(const Value& value) {
  try {
    return value.text.starts_with('-') ? Duration{decode_as<double>(value)}
                                       : decode_as<Duration>(value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Returns the node type's defaults, overridden by `entry` with graph parameters substituted.
Value get_node_params_with_defaults(const GraphSpec& graph, const Value& entry) {
  std::vector<Error> deferred_errors;
  const Value explicit_params =
      Settings(graph, Value::map(), deferred_errors).resolve_node_params(entry);
  const NodeType* const type = find_node_type(explicit_params["use"].text);
  Value resolved_params = Value::map();
  if (type) {
    const auto node = type->make();
    const Params params = node->params();
    for (const Param& param : params) resolved_params.set_item(param.name, param.get_value());
  }
  for (const Value& item : explicit_params.items)
    if (item) resolved_params.set_item(item.key, item);
  return resolved_params;
}

Value get_current_value(const GraphSpec& graph, const std::string& name) {
  const Value& params = graph.root["params"];
  if (params[name]) return params[name]["default"];
  std::vector<std::string> known_names = params.get_keys();
  for (const Value& entry : graph.root["nodes"].items) {
    const Value node = get_node_params_with_defaults(graph, entry);
    for (const Value& item : node.items) {
      if (item.key == "use" || item.key == "in") continue;
      if (known_names.emplace_back(entry.key + "." + item.key) == name) return item;
    }
    // A parameter of a nested graph: planning checks later that it exists.
    if (!find_node_type(node["use"].text) && name.starts_with(entry.key + ".")) return {};
  }
  throw UsageError(fmt::format("the graph has no parameter \"{:.60}\"{}", name,
                               format_suggestion(name, known_names)));
}

/// Returns one parameter for a number, one per element for a list of numbers, and otherwise none.
std::vector<TunableParameter> create_numeric_parameters(const std::string& name,
                                                        const Value& value) {
  const bool is_list = value.has_type(Value::Type::list);
  const std::vector<Value> items = is_list ? value.items : std::vector{value};
  std::vector<TunableParameter> tunables;
  for (const Value& item : items) {
    const auto start = parse_number_or_duration(item);
    if (!start) return {};
    const int position = items.size() > 1 ? static_cast<int>(tunables.size()) : -1;
    tunables.push_back({name, position, start->amount, start->in_seconds});
  }
  return tunables;
}

void set_search_range(std::vector<TunableParameter>& tunables, const std::string& name,
                      const std::string& range) {
  const std::size_t colon = range.find(':');
  const auto low = parse_number_or_duration(Value::create_scalar(range.substr(0, colon)));
  const auto high = parse_number_or_duration(Value::create_scalar(range.substr(colon + 1)));
  if (!low || !high || low->amount >= high->amount ||
      (low->amount != 0 && low->in_seconds != high->in_seconds))
    throw UsageError(fmt::format(
        "{}: invalid range \"{:.60}\"; expected LOW:HIGH with LOW < HIGH, such as 0.1:2 or 5ms:1s",
        name, range));
  if (tunables.empty()) tunables.push_back({name, -1, NAN});
  for (TunableParameter& tunable : tunables) {
    const bool is_in_range = tunable.in_seconds == high->in_seconds &&
                             tunable.start >= low->amount && tunable.start <= high->amount;
    if (!is_in_range) tunable.start = high->amount;
    tunable.in_seconds = high->in_seconds;
    tunable.axis = {low->amount, high->amount};
  }
}

std::vector<TunableParameter> parse_tuning_request(const GraphSpec& graph,
                                                   const std::string& request) {
  const std::string name = request.substr(0, request.find('='));
  const std::string domain_text = request.substr(std::min(name.size() + 1, request.size()));
  std::vector<TunableParameter> tunables =
      create_numeric_parameters(name, get_current_value(graph, name));
  if (domain_text.find(':') != std::string::npos) {
    set_search_range(tunables, name, domain_text);
  } else if (!domain_text.empty()) {
    tunables = {{name}};
    std::istringstream choice_stream(domain_text);
    for (std::string choice; std::getline(choice_stream, choice, ',');)
      tunables[0].choices.push_back(Value::create_scalar(choice));
  } else if (tunables.empty()) {
    throw UsageError(
        fmt::format("{0} has no numeric initial value; specify {0}=LOW:HIGH or {0}=A,B,C", name));
  }
  return tunables;
}

void append_parameters(std::vector<TunableParameter>& tunables,
                       const std::vector<TunableParameter>& additional) {
  tunables.insert(tunables.end(), additional.begin(), additional.end());
}

Value relocate_path(const Value& path, const std::string& directory) {
  if (path.text.starts_with('/') || path.text.starts_with('$') || path.text == "-") return path;
  const std::string name =
      proximate(std::filesystem::absolute(decode_as<Path>(path).name), directory);
  return encode(name.find_first_of("./") == std::string::npos ? "./" + name : name);
}

/// Whether `value` is a path, as opposed to the name of a node type or a shipped graph.
bool is_file_reference(const Value& value) {
  return value.text.find_first_of("./") != std::string::npos;
}

}  // namespace

std::string TunableParameter::get_label() const {
  return list_index < 0 ? name : fmt::format("{}[{}]", name, list_index);
}

Value TunableParameter::encode_value(double number) const {
  return in_seconds ? encode(Duration{number, true}) : encode(number);
}

void TunableParameter::set_value(Value& root, Value value) const {
  if (list_index >= 0) {
    Value list = get_current_value(GraphSpec(root), name);
    list.items[list_index] = std::move(value);
    value = std::move(list);
  }
  root.set_path(root["params"][name] ? "params." + name + ".default" : "nodes." + name, value);
}

std::vector<TunableParameter> find_tunable_parameters(const GraphSpec& graph,
                                                      const std::vector<std::string>& requests) {
  std::vector<TunableParameter> tunables;
  for (const std::string& request : requests)
    append_parameters(tunables, parse_tuning_request(graph, request));
  if (!tunables.empty()) return tunables;
  for (const Value& param : graph.root["params"].items)
    if (param["type"].text != "text")
      append_parameters(tunables, create_numeric_parameters(param.key, param["default"]));
  if (!tunables.empty()) return tunables;
  for (const Value& entry : graph.root["nodes"].items) {
    const Value node = get_node_params_with_defaults(graph, entry);
    const NodeType* const type = find_node_type(node["use"].text);
    const NodeRole role = type ? type->role : NodeRole::other;
    for (const Value& item : node.items) {
      const bool is_explicit =
          role != NodeRole::scorer && entry[item.key].has_type(Value::Type::scalar);
      if (is_explicit || (role == NodeRole::decoder && item.key == "level"))
        append_parameters(tunables, create_numeric_parameters(entry.key + "." + item.key, item));
    }
  }
  if (tunables.empty())
    fail(graph.root.location,
         "the graph has no numeric parameter to tune; select a parameter with {}", Setting{"vary"});
  return tunables;
}

Graph relocate_paths(const Graph& graph, const std::string& directory) {
  Value root = graph->root;
  for (const Value& param : graph->root["params"].items)
    if (param["type"].text == "path" && is_file_reference(param["default"]))
      TunableParameter{param.key}.set_value(root, relocate_path(param["default"], directory));
  for (const Value& entry : graph->root["nodes"].items) {
    const auto relocate_entry_path = [&](const std::string& key) {
      TunableParameter{entry.key + "." + key}.set_value(root, relocate_path(entry[key], directory));
    };
    if (is_file_reference(entry["use"])) relocate_entry_path("use");
    const NodeType* const type = find_node_type(entry["use"].text);
    if (!type) continue;
    const auto node = type->make();
    for (const Param& param : node->params())
      if (param.type == Param::Type::path && entry[param.name].has_type(Value::Type::scalar))
        relocate_entry_path(param.name);
  }
  return std::make_shared<GraphSpec>(std::move(root));
}

}  // namespace avrflow
