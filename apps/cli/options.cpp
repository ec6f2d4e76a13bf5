#include "apps/cli/options.hpp"

#include <unistd.h>

#include "graphs/spec/yaml.hpp"
#include "nodes/formats/io/input_file.hpp"

namespace avrflow::cli {
namespace {

/// A command-line value has no source location, so its paths resolve from the working directory.
Value clear_source_locations(Value value) {
  value.location = value.key_location = {};
  for (Value& item : value.items) item = clear_source_locations(std::move(item));
  return value;
}

/// Returns 0 if any length is unknown. An unreadable recording fails later, when it is processed.
Index count_total_samples(std::span<Recording> recordings) try {
  Index total = 0;
  for (Recording& recording : recordings) {
    const bool uses_all_channels = recording.get_requested_channels().empty();
    const auto sample_count = recording.get_channels()
                                  .at(uses_all_channels ? 0 : recording.get_selected_channels()[0])
                                  .sample_count;
    if (recordings.size() > 1) recording.close_reader();
    if (!sample_count) return 0;
    total += *sample_count;
  }
  return total;
} catch (const std::exception&) {
  return 0;
}

}  // namespace

Params ExecutionOptions::params() {
  return {param("threads", options_.threads, "The number of threads; 0 uses one per core.")
              .between(0, 4096),
          param("block", options_.block,
                "The maximum block size in samples; 0 derives it from the graph. Neither this nor "
                "--threads changes the output.")
              .at_least(0),
          param("profile", is_profiling_, "Print each node's fraction of the run time.")};
}

RunOptions ExecutionOptions::create_run_options(std::span<Recording> recordings, int pass_count) {
  options_.profile = is_profiling_ ? &profile_ : nullptr;
  if (!get_progress_display()) return options_;
  progress_display_->set_expected_sample_count(pass_count * count_total_samples(recordings));
  options_.on_samples = [this](Index sample_count) {
    progress_display_->add_samples_read(sample_count);
  };
  options_.on_training = [this](const Progress& progress) {
    progress_display_->update_training_progress(progress);
  };
  return options_;
}

ProgressDisplay* ExecutionOptions::get_progress_display() {
  if (!progress_display_ && is_stderr_terminal()) progress_display_.emplace();
  return progress_display_ ? &*progress_display_ : nullptr;
}

void ExecutionOptions::finish_run() const {
  clear_progress_line();
  std::vector<std::pair<std::string, double>> nodes(profile_.begin(), profile_.end());
  std::ranges::sort(nodes, std::greater(), [](auto& node) { return node.second; });
  double total = 0;
  for (const auto& [name, seconds] : nodes) total += seconds;
  for (const auto& [name, seconds] : nodes)
    fmt::print(stderr, "{:5.1f}% {:10.3f} ms  {}\n", 100 * seconds / total, 1000 * seconds, name);
}

std::pair<std::string, std::string> split_assignment(const std::string& assignment,
                                                     std::string_view expectation) {
  const std::size_t equals_position = assignment.find('=');
  if (equals_position == 0 || equals_position == std::string::npos)
    throw UsageError(fmt::format("{}, got \"{:.60}\"", expectation, assignment));
  return {assignment.substr(0, equals_position), assignment.substr(equals_position + 1)};
}

Param Overrides::create_param(std::string doc) {
  return avrflow::param("set", assignments_, std::move(doc)).in("name=value");
}

Value Overrides::parse_settings() const {
  Value settings = Value::map();
  for (const std::string& assignment : assignments_) {
    const auto [name, text] = split_assignment(assignment, "--set: expected name=value");
    const bool is_collection = text.starts_with('[') || text.starts_with('{');
    settings.set_path(name, is_collection ? clear_source_locations(parse_yaml(text, "--set"))
                                          : Value::create_scalar(text));
  }
  return settings;
}

Param create_channel_count_param(std::optional<int>& channel_count) {
  return param("inputs", channel_count,
               "The channel count to assume; by default the graph's declared count, or else the "
               "lowest that it accepts.")
      .between(1, 4096);
}

std::vector<Recording> open_recordings(std::span<const std::string> names,
                                       const RecordingOptions& options) {
  if (names.empty() && isatty(STDIN_FILENO))
    throw UsageError("missing RECORDING: expected a path, or - to read stdin");
  if (std::ranges::count(names, "-") > 1) throw UsageError("stdin can be read only once");
  std::vector<Recording> recordings;
  RecordingOptions recording_options = options;
  recording_options.file.is_shared = std::ranges::any_of(
      names, [&](auto& name) { return get_extension(name) != get_extension(names[0]); });
  for (const std::string& name : names) recordings.emplace_back(name, recording_options);
  if (names.empty()) recordings.emplace_back("-", options);
  return recordings;
}

}  // namespace avrflow::cli
