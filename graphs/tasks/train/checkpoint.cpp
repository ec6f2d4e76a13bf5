#include "graphs/tasks/train/checkpoint.hpp"

#include <filesystem>
#include "graphs/spec/json.hpp"

namespace avrflow {

namespace {

std::string format_value(const Value& value) {
  return value.text.empty() ? format_json(value, -1) : value.text;
}

void compare_values(const Value& requested, const Value& saved, const std::string& path,
                    const SourceLocation& file) {
  if (requested.has_type(Value::Type::map)) {
    for (const Value* const map : {&requested, &saved})
      for (const std::string& key : map->get_keys())
        compare_values(requested[key], saved[key],
                       path.empty() ? key : fmt::format("{}.{}", path, key), file);
  } else if (requested.text != saved.text || requested.items.size() != saved.items.size()) {
    fail<UsageError>(file,
                     "{0} needs the same options and recordings as the original run, but {1} is "
                     "{2:.60} in the checkpoint and {3:.60} now; omit {0} to restart training",
                     Setting{"resume"}, path, format_value(saved), format_value(requested));
  } else {
    for (std::size_t i = 0; i < requested.items.size(); ++i)
      compare_values(requested.items[i], saved.items[i], path, file);
  }
}

}  // namespace

Value describe_request(const TrainingSetup& setup, const Value& settings) {
  TrainOptions options = setup.options;
  // A model may be shared, so it holds no directory names.
  for (Path& path : options.noise) path.name = std::filesystem::path(path.name).filename();
  options.graph = std::filesystem::path(options.graph).filename();
  Value request = encode(options);
  request.merge_items(
      Value::map({{"set", settings},
                  {"only", encode(setup.recordings[0].get_requested_classes())},
                  {"channel_count", encode(setup.statistics.channel_count)},
                  {"rate", encode(setup.statistics.rate)},
                  {"sample_count", encode(std::round(setup.statistics.sample_count))},
                  {"label_count", encode(setup.statistics.label_count)}}));
  return request;
}

void check_same_request(const Graph& checkpoint, const Value& request) {
  compare_values(request, checkpoint->root["training"]["request"], "",
                 {checkpoint->root.location.file});
}

}  // namespace avrflow
