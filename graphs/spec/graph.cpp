#include "graphs/spec/graph.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

void check_keys(const Value& map, const std::vector<std::string>& allowed_keys,
                std::string_view owner, std::vector<Error>& errors) {
  for (const Value& item : map.items)
    if (std::ranges::find(allowed_keys, item.key) == allowed_keys.end())
      errors.emplace_back(fmt::format("{} has no key \"{:.60}\"{}", owner, item.key,
                                      format_suggestion(item.key, allowed_keys)),
                          item.key_location);
}

}  // namespace

Params InputSpec::params() {
  return {
      param("kind", kind, "The kind of stream that the input accepts."),
      param("channels", channels, "The number of channels that the input accepts.")
          .between(1, limits::max_channels),
      param("select", select,
            "The channels to select, by name or index, if the recording has more."),
      param("rate", rate, "The sample rate of the graph. Input at another rate is resampled.")
          .between(1e-9, 1e12)
          .in("Hz"),
      param("min_rate", min_rate, "Input at a lower rate is refused; by default, `rate` / 16.")
          .between(1e-9, 1e12)
          .in("Hz"),
      param("max_rate", max_rate, "Input at a higher rate is refused; by default, 400 * `rate`.")
          .between(1e-9, 1e12)
          .in("Hz"),
      param("names", names,
            "Channel names and sensor types that identify the input channel, in priority order. "
            "An entry that ends in * matches a prefix of any word in the name or sensor type."),
      param("units", units,
            "Units that identify the input channel, if exactly one channel has them."),
      param("keep_constant", keep_constant,
            "The signal is constant between events, so constant runs are not treated as sensor "
            "faults."),
  };
}

GraphSpec::GraphSpec(Value document) : root(std::move(document)) {
  if (!root.has_type(Value::Type::map) || root.items.empty())
    fail(root.location, "expected a graph: a YAML map with \"nodes\" and \"outputs\"");
  if (is_model() && decode_as<int>(root["format"]) > format_version)
    fail(root["format"].location,
         "format {} needs a newer avrflow; this version supports formats up to {}",
         root["format"].text, format_version);

  std::vector<Error> errors;
  check_keys(root, {"about", "format", "inputs", "params", "nodes", "outputs", "training"},
             "a graph", errors);
  for (const char* const section : {"inputs", "params", "nodes"}) {
    const Value& map = root[section];
    if (map && !map.has_type(Value::Type::map))
      errors.emplace_back(fmt::format("\"{}\" must be a map from names to settings", section),
                          map.location);
    else if (map.items.size() > limits::max_graph_nodes)
      errors.emplace_back(fmt::format("\"{}\" has {} entries, which exceeds the limit of {}",
                                      section, map.items.size(), limits::max_graph_nodes),
                          map.location);
  }
  if (errors.empty() && root["nodes"].items.empty() && !root["outputs"])
    errors.emplace_back("the graph has neither nodes nor outputs", root.location);
  throw_if_errors(errors);

  for (const Value& node : root["nodes"].items) {
    if (node.key.find_first_of("./") != std::string::npos)
      errors.emplace_back(fmt::format("node name \"{:.60}\" must not contain . or /", node.key),
                          node.key_location);
    if (root["inputs"][node.key].key == node.key)
      errors.emplace_back(fmt::format("node name \"{}\" is already the name of an input", node.key),
                          node.key_location);
  }
  Value params = Value::map();
  for (const Value& item : root["params"].items) {
    Value& declaration = params.set_item(
        item.key, item.has_type(Value::Type::map) ? item : Value::map({{"default", item}}));
    check_keys(declaration, {"type", "default", "about"}, "a parameter", errors);
  }
  throw_if_errors(errors);
  if (root["params"]) root.set_item("params", params);
}

void throw_if_errors(const std::vector<Error>& errors) {
  constexpr std::size_t max_error_count = 50;
  if (errors.empty()) return;
  std::string text = errors[0].cause;
  for (std::size_t i = 1; i < std::min(errors.size(), max_error_count); ++i)
    text += std::string("\n") + errors[i].what();
  if (errors.size() > max_error_count)
    text += fmt::format("\nand {} more", errors.size() - max_error_count);
  std::vector<Setting> settings;
  for (const Error& error : errors)
    settings.insert(settings.end(), error.settings.begin(), error.settings.end());
  // An error without a source file concerns a value that the caller passed.
  if (std::ranges::all_of(errors, [](const Error& error) { return error.place.file.empty(); }))
    throw UsageError(text, {}, settings);
  throw Error(text, errors[0].place, settings);
}

}  // namespace avrflow
