#include "nodes/contract/channels.hpp"

#include <cctype>
#include <charconv>
#include <map>
#include <set>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/contract/stream.hpp"

namespace avrflow {
namespace {

std::optional<std::size_t> parse_index(const std::string& text) {
  std::size_t index = 0;
  const char* const end = text.data() + text.size();
  const auto [parse_end, error] = std::from_chars(text.data(), end, index);
  return error == std::errc() && parse_end == end ? std::optional(index) : std::nullopt;
}

int select_channel(const std::vector<std::string>& names,
                   const std::vector<std::string>& requested_channels, std::size_t request_index) {
  const std::string& name = requested_channels[request_index];
  const std::vector<int> matches = find_channels(names, name);
  if (matches.size() == 1) return matches[0];
  if (const auto index = parse_index(name)) {
    if (*index < names.size()) return static_cast<int>(*index);
    fail("there is no channel {}: indices count from 0, and the channel count is {} ({})", *index,
         names.size(), join_names(names));
  }
  if (matches.empty())
    fail("there is no channel \"{:.60}\"{}", name, format_suggestion(name, names));
  if (std::ranges::count(requested_channels, name) != std::ssize(matches))
    fail("{} channels are named \"{:.60}\"; select by index, such as {}", matches.size(), name,
         matches[0]);
  return matches[std::count(requested_channels.begin(), requested_channels.begin() + request_index,
                            name)];
}

}  // namespace

std::vector<int> find_channels(const std::vector<std::string>& names, const std::string& name) {
  const auto convert_to_lower = [](unsigned char c) { return std::tolower(c); };
  const bool has_exact_match = std::ranges::find(names, name) != names.end();
  std::vector<int> matches;
  for (int c = 0; c < std::ssize(names); ++c)
    if (has_exact_match
            ? names[c] == name
            : std::ranges::equal(names[c], name, {}, convert_to_lower, convert_to_lower))
      matches.push_back(c);
  return matches;
}

std::vector<int> select_channels(const std::vector<std::string>& names,
                                 const std::vector<std::string>& requested_channels) {
  if (std::ssize(requested_channels) > limits::max_channels)
    fail("{} requested channels exceed the limit of {}", requested_channels.size(),
         limits::max_channels);
  std::vector<int> channel_indices(requested_channels.empty() ? names.size()
                                                              : requested_channels.size());
  std::iota(channel_indices.begin(), channel_indices.end(), 0);
  for (std::size_t i = 0; i < requested_channels.size(); ++i)
    channel_indices[i] = select_channel(names, requested_channels, i);
  return channel_indices;
}

std::vector<std::string> make_names_unique(std::vector<std::string> names) {
  const std::set<std::string> original_names(names.begin(), names.end());
  std::map<std::string, int> use_counts;
  for (std::string& name : names) {
    int& count = use_counts[name];
    if (++count == 1) continue;
    while (original_names.contains(fmt::format("{}_{}", name, count))) ++count;
    name = fmt::format("{}_{}", name, count);
  }
  return names;
}

void check_value_count(std::string_view name, std::size_t value_count, int item_count,
                       std::string_view item) {
  if (value_count != 1 && value_count != static_cast<std::size_t>(item_count))
    fail("{}: expected 1 value or one per {} ({}), not {} values", name, item, item_count,
         value_count);
}

std::vector<std::vector<int>> list_class_groups(const std::vector<int>& groups, int class_count) {
  std::map<int, std::vector<int>> classes_by_number;
  for (int c = 0; c < class_count; ++c)
    classes_by_number[groups.empty() ? c : groups[c % groups.size()]].push_back(c);
  std::vector<std::vector<int>> result;
  result.reserve(classes_by_number.size());
  for (const auto& [number, classes] : classes_by_number) result.push_back(classes);
  return result;
}

std::vector<bool> select_classes(const StreamType& type, const std::vector<std::string>& names) {
  const std::vector<std::string>& classes = type.get_classes();
  std::vector<bool> is_selected(classes.size());
  for (const std::string& name : names) {
    const auto match = std::ranges::find(classes, name);
    if (match != classes.end()) {
      is_selected[match - classes.begin()] = true;
      continue;
    }
    const std::string problem =
        fmt::format("no class \"{:.60}\"{}", name, format_suggestion(name, classes));
    if (!type.has_label_classes) fail("the input has {}", problem);
    // Only an actual recording has a timeline.
    if (type.clock.timeline) emit_warning("the labels have " + problem);
  }
  return is_selected;
}

}  // namespace avrflow
