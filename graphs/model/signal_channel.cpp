#include "graphs/model/signal_channel.hpp"

#include <map>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {
namespace {

enum class ChannelClass { varying, constant, clock };

/// Short, since previewing a pipe blocks. A file is read further only if a channel looks constant.
constexpr Index short_preview_length = 256;
constexpr Index max_preview_size = 1 << 22;

ChannelClass classify_samples(std::span<const float> samples) {
  std::vector<double> values;
  std::ranges::copy_if(samples, std::back_inserter(values), [](float x) { return !std::isnan(x); });
  if (samples.size() < 32) return ChannelClass::varying;
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end())
    return ChannelClass::constant;
  // A counter increments by 1 except where it wraps. A clock increases at a constant rate.
  const auto step_count = static_cast<double>(values.size() - 1);
  double unit_step_count = 0;
  for (std::size_t i = 1; i < values.size(); ++i) unit_step_count += values[i] - values[i - 1] == 1;
  const auto interval =
      std::ranges::is_sorted(values) ? estimate_sampling_interval(values) : std::nullopt;
  return unit_step_count >= 0.85 * step_count ||
                 (interval && interval->is_uniform && interval->jitter < 1)
             ? ChannelClass::clock
             : ChannelClass::varying;
}

/// Keyed by channel index. Extends the preview of constant channels, unless `only_clocks` is set.
std::map<int, ChannelClass> classify_channels(Recording& recording,
                                              const std::vector<int>& channels,
                                              bool only_clocks = false) {
  std::map<std::optional<double>, std::vector<int>> by_rate;
  for (const int c : channels) by_rate[recording.get_channels()[c].rate].push_back(c);
  std::map<int, ChannelClass> channel_classes;
  for (auto& [rate, group] : by_rate)
    for (Index length = short_preview_length; !group.empty(); length *= 32) {
      const Signal preview = recording.peek_samples(group, length);
      for (int i = 0; i < std::ssize(group); ++i)
        channel_classes[group[i]] = classify_samples(preview.get_view()[i]);
      std::erase_if(group, [&](int c) { return channel_classes[c] != ChannelClass::constant; });
      if (only_clocks || recording.is_live() || preview.get_view().range.size() < length ||
          32 * length * std::ssize(group) > max_preview_size)
        break;
    }
  return channel_classes;
}

bool matches_pattern(const std::string& text, std::string pattern) {
  pattern = convert_to_lowercase(pattern);
  if (!pattern.ends_with('*'))
    return convert_to_lowercase(trim_whitespace(text.substr(0, text.find_first_of("([")))) ==
           pattern;
  pattern.pop_back();
  return std::ranges::any_of(split_name_words(text),
                             [&](const std::string& word) { return word.starts_with(pattern); });
}

/// The `signals` that match `input.names`, best first: prefix patterns in the order of
/// `input.names`, then exact names in channel order.
std::vector<int> find_channels_by_name(const InputSpec& input, Recording& recording,
                                       const std::vector<int>& signals) {
  std::vector<std::pair<std::size_t, int>> ranked;
  for (const int c : signals) {
    const Channel& channel = recording.get_channels()[c];
    const auto match = std::ranges::find_if(input.names, [&](const std::string& pattern) {
      return matches_pattern(channel.name, pattern) || matches_pattern(channel.sensor, pattern);
    });
    if (match != input.names.end())
      ranked.emplace_back(match->ends_with('*') ? match - input.names.begin() : input.names.size(),
                          c);
  }
  std::ranges::sort(ranked);
  std::vector<int> channels;
  for (const auto& [rank, c] : ranked) channels.push_back(c);
  return channels;
}

std::optional<int> find_signal_channel(const InputSpec& input, Recording& recording,
                                       std::vector<int> signals) {
  const std::vector<int> named_channels = find_channels_by_name(input, recording, signals);
  // On a live pipe, accept a name match without waiting for samples.
  for (const int c : named_channels)
    if (recording.is_live() || !is_clock_or_constant(recording, c)) return c;
  // Every matching channel is constant or a clock, but a non-matching one is no substitute.
  if (!named_channels.empty()) return named_channels[0];

  auto channel_classes = classify_channels(recording, signals);
  std::erase_if(signals, [&](int c) { return channel_classes[c] != ChannelClass::varying; });
  for (const std::string& unit : input.units) {
    const auto has_unit = [&](int c) { return recording.get_channels()[c].unit == unit; };
    if (const auto count = std::ranges::count_if(signals, has_unit); count > 0)
      return count == 1 ? std::optional(*std::ranges::find_if(signals, has_unit)) : std::nullopt;
  }
  return signals.size() == 1 ? std::optional(signals[0]) : std::nullopt;
}

}  // namespace

int identify_signal_channel(const InputSpec& input, Recording& recording) {
  const std::vector<int> signals = recording.list_signal_channels();
  std::vector<std::string> names;
  for (const int c : signals) names.push_back(recording.get_channels()[c].name);
  const auto channel = find_signal_channel(input, recording, signals);
  if (!channel)
    fail(SourceLocation{recording.get_path()},
         "the model takes one channel{}, but this recording has {}: {}; choose with {}{}",
         input.select.empty() ? "" : ", " + input.select[0], names.size(), join_names(names),
         Setting{"channels"},
         names.size() > 32
             ? ", or if these are the samples of one channel, write one sample per line"
             : "");
  emit_warning(fmt::format("using the channel {} of {}; {} selects another",
                           recording.get_channels()[*channel].name, join_names(names),
                           Setting{"channels"}));
  return *channel;
}

bool is_clock_or_constant(Recording& recording, int channel) {
  return classify_channels(recording, {channel})[channel] != ChannelClass::varying;
}

std::vector<int> exclude_clocks(Recording& recording, const std::vector<int>& channels) {
  if (channels.size() < 2) return channels;
  auto channel_classes = classify_channels(recording, channels, true);
  std::vector<int> non_clock_channels = channels;
  std::erase_if(non_clock_channels,
                [&](int c) { return channel_classes[c] == ChannelClass::clock; });
  if (non_clock_channels.empty()) return channels;
  for (const int c : channels)
    if (channel_classes[c] == ChannelClass::clock)
      emit_warning(fmt::format(
          "{}: the channel {} is a clock or a counter, and is excluded; {} can include it",
          recording.get_path(), recording.get_channels()[c].name, Setting{"channels"}));
  return non_clock_channels;
}

}  // namespace avrflow
