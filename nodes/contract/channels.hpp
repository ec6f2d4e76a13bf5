// The selection of channels and classes, and parameters that have a value for each.
#pragma once

#include <string>
#include <vector>

namespace avrflow {

struct StreamType;

/// Returns the index in `names` of each of `requested_channels`, or all indices if that is empty.
/// Precedence: exact name, zero-based index, case-insensitive name. A name shared by n channels
/// must be requested n times. Throws if a request has no match or is ambiguous.
std::vector<int> select_channels(const std::vector<std::string>& names,
                                 const std::vector<std::string>& requested_channels);

/// The indices of the exact matches of `name`, or else of its case-insensitive matches.
std::vector<int> find_channels(const std::vector<std::string>& names, const std::string& name);

/// Returns `names` with "_2", "_3" and so on appended to duplicates.
std::vector<std::string> make_names_unique(std::vector<std::string> names);

/// Throws unless the parameter `name` has 1 value, or one for each of `item_count` items.
void check_value_count(std::string_view name, std::size_t value_count, int item_count,
                       std::string_view item = "channel");

/// The classes of each group. `groups` has a number per class or one for all; if it is empty, each
/// class is its own group.
std::vector<std::vector<int>> list_class_groups(const std::vector<int>& groups, int class_count);

/// Whether each class of `type` is in `names`. An unknown name is an error or, for labels, a
/// warning.
std::vector<bool> select_classes(const StreamType& type, const std::vector<std::string>& names);

}  // namespace avrflow
