#include "graphs/model/channels.hpp"

#include <set>

#include "graphs/model/signal_channel.hpp"
#include "graphs/plan/input.hpp"
#include "graphs/plan/upstream.hpp"
#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

using Names = std::vector<std::string>;

Names get_names(Recording& recording, const std::vector<int>& channels) {
  Names names;
  for (const int c : channels) names.push_back(recording.get_channels()[c].name);
  return names;
}

Names get_all_names(Recording& recording) {
  Names names;
  for (const Channel& channel : recording.get_channels()) names.push_back(channel.name);
  return names;
}

/// Whether `names` identify the channels: the list is not empty and has no duplicate or integer.
bool are_unique_names(const Names& names) {
  return !names.empty() && std::set(names.begin(), names.end()).size() == names.size() &&
         std::ranges::none_of(
             names, [](const std::string& name) { return parse_integer(name).has_value(); });
}

/// Requests each channel by name, which a saved model stores, or by index if the name is ambiguous.
void request_channels(Recording& recording, const std::vector<int>& channels) {
  const Names all_names = get_all_names(recording);
  Names requested;
  for (const int c : channels)
    requested.push_back(find_channels(all_names, all_names[c]).size() == 1 ? all_names[c]
                                                                           : std::to_string(c));
  recording.set_requested_channels(std::move(requested));
}

/// The channel indices for `select`, or nullopt if an entry is absent or ambiguous.
std::optional<std::vector<int>> match_channels(const Names& select, Recording& recording) {
  try {
    return select.empty() ? std::nullopt
                          : std::optional(select_channels(get_all_names(recording), select));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Throws for an array that seems to be shaped (channels, samples).
void check_orientation(Recording& recording, std::optional<int> expected_channel_count) {
  constexpr Index max_usual_channel_count = 64;
  const Index channel_count = std::ssize(recording.get_channels());
  const auto sample_count = recording.get_channels().at(0).sample_count;
  if (sample_count > 0 && channel_count != expected_channel_count &&
      channel_count > std::max(max_usual_channel_count, *sample_count))
    fail<UsageError>(
        SourceLocation{recording.get_path()},
        "expected shape (samples,) or (samples, channels), got ({}, {}); transpose the "
        "array, or give {}",
        *sample_count, channel_count, Setting{"channels"});
}

/// `message_prefix` introduces the expected channels in the error message.
void select_recording_channels(const InputSpec& input, Recording& recording,
                               const std::string& message_prefix) {
  check_orientation(recording, input.channels);
  const std::vector<int> signals = recording.list_signal_channels();
  const Names names = get_names(recording, signals);
  const Names& select = input.select;
  const bool channel_count_matches = input.channels == std::ssize(names);
  if (channel_count_matches && names.size() == 1) return;
  const auto matches = match_channels(select, recording);
  if (channel_count_matches && !matches && (!are_unique_names(select) || !are_unique_names(names)))
    return;
  const bool is_by_index = matches && std::ranges::all_of(select, [](auto& name) {
                             return parse_integer(name).has_value();
                           });
  if (matches &&
      !(is_by_index && matches->size() == 1 && is_clock_or_constant(recording, matches->front()))) {
    request_channels(recording, *matches);
    if (is_by_index && matches->size() < names.size())
      emit_warning(fmt::format("using {} of the channels {}, by index; {} selects others",
                               join_names(get_names(recording, *matches)), join_names(names),
                               Setting{"channels"}));
  } else if (input.channels == 1 && !signals.empty()) {
    request_channels(recording, {identify_signal_channel(input, recording)});
  } else if (!select.empty()) {
    fail(SourceLocation{recording.get_path()}, "{} {}, but this recording has {}; choose with {}",
         message_prefix, join_names(select), join_names(names), Setting{"channels"});
  }
}

}  // namespace

void choose_channels(const InputSpec& input, std::span<Recording> recordings) {
  for (Recording& recording : recordings) {
    if (input.keep_constant.value_or(false)) recording.enable_keep_constant();
    if (recording.get_requested_channels().empty())
      select_recording_channels(input, recording, "the model expects the channels");
    if (recordings.size() > 1) recording.close_reader();
  }
}

void choose_channels(const FlatGraph& graph, std::span<Recording> recordings) {
  const std::vector<int> inputs = list_input_nodes(graph);
  const auto signal =
      std::ranges::find(inputs, Wire{0, 0}, [&](int i) { return graph.nodes[i].in[0]; });
  if (signal == inputs.end()) return;
  choose_channels(infer_input_spec(graph, *signal), recordings);
  if (find_first_node(graph, NodeRole::trainer) && !recordings.empty()) align_channels(recordings);
}

void align_channels(std::span<Recording> recordings) {
  Recording& first_recording = recordings[0];
  if (first_recording.get_requested_channels().empty()) {
    check_orientation(first_recording, std::nullopt);
    const std::vector<int> signals = first_recording.get_selected_channels();
    if (const auto signal_channels = exclude_clocks(first_recording, signals);
        signal_channels != signals)
      request_channels(first_recording, signal_channels);
  }
  InputSpec input{Kind::signal, static_cast<int>(first_recording.get_selected_channels().size()),
                  first_recording.get_selected_channel_names()};
  if (!are_unique_names(input.select)) input.select.clear();
  for (Recording& recording : recordings.subspan(1)) {
    if (!recording.get_requested_channels().empty()) continue;
    select_recording_channels(input, recording, first_recording.get_path() + " has the channels");
    if (const auto names = get_names(recording, recording.list_signal_channels());
        recording.get_selected_channels().size() < names.size())
      emit_warning(fmt::format("training uses {} of the channels {}, as {} has no others",
                               join_names(recording.get_selected_channel_names()),
                               join_names(names), first_recording.get_path()));
    recording.close_reader();
  }
}

}  // namespace avrflow
