#include "nodes/formats/arrays/variables.hpp"

#include <fmt/ranges.h>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {

double Variable::count_values() const {
  double count = 1;
  for (const Index length : shape) count = std::min(count * static_cast<double>(length), 1e100);
  return count;
}

std::vector<Index> Variable::get_storage_shape() const {
  std::vector<Index> lengths = shape;
  std::erase(lengths, 1);
  if (is_column_major) std::ranges::reverse(lengths);
  if (lengths.size() < 2) lengths.resize(2, 1);
  return lengths;
}

void VariableFile::add_variable(Variable variable) {
  if (std::ssize(variables) == limits::max_variables)
    fail(location, "the file exceeds the limit of {} variables", limits::max_variables);
  variable.path = convert_to_utf8(variable.path);
  variables.push_back(std::move(variable));
}

const Variable* VariableFile::find_variable(const std::string& path) const {
  const auto match = std::ranges::find(variables, path, &Variable::path);
  return match == variables.end() || !match->open_source ? nullptr : &*match;
}

std::vector<double> VariableFile::read_numbers(const Variable& variable) const {
  const std::vector<Index> shape = variable.get_storage_shape();
  if (variable.count_values() == 0) return {};
  if (shape.size() > 2 || 8 * variable.count_values() > limits::max_loaded_bytes)
    fail(location, "{} has the shape ({}); expected at most 2 dimensions and {} values",
         variable.path, fmt::join(variable.shape, ", "), limits::max_loaded_bytes / 8);
  const auto source = variable.open_source();
  const char* const bytes = source->read_values({0, shape[0]}, {0, shape[1]});
  std::vector<double> numbers(shape[0] * shape[1]);
  for (Index i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = load_sample(variable.type, bytes + i * variable.type.byte_count);
  return numbers;
}

namespace {

std::string format_variables(std::span<const Variable* const> variables) {
  std::vector<std::string> descriptions;
  for (const Variable* const variable : variables)
    descriptions.push_back(fmt::format("{} ({})", replace_control_characters(variable->path),
                                       fmt::join(variable->shape, ", ")));
  return descriptions.empty() ? "none" : join_names(descriptions);
}

}  // namespace

const Variable& VariableFile::select_variable(const std::string& request,
                                              std::span<const Variable* const> candidates,
                                              NameList members, const std::string& setting) const {
  const std::string path = request.substr(request.starts_with('/'));
  std::vector<std::string> paths{path};
  for (const std::string_view member : members) paths.push_back(fmt::format("{}/{}", path, member));
  std::vector<const Variable*> matches;
  std::vector<const Variable*> arrays;
  for (const Variable& variable : variables) {
    if (!variable.open_source) continue;
    arrays.push_back(&variable);
    if (request.empty()) continue;
    if (std::ranges::count(paths, variable.path) > 0) return variable;
    if (std::ranges::any_of(
            paths, [&](const std::string& end) { return variable.path.ends_with("/" + end); }))
      matches.push_back(&variable);
  }
  if (request.empty()) matches.assign(candidates.begin(), candidates.end());
  if (matches.size() == 1) return *matches[0];
  if (matches.size() > 1)
    fail<UsageError>(location, "the file has several candidates: {}; choose one with {}",
                     format_variables(matches), Setting{setting, "NAME"});
  const std::string external_note =
      external_paths.empty()
          ? ""
          : fmt::format("; external links and external storage are not followed: {}",
                        replace_control_characters(join_names(external_paths)));
  if (request.empty())
    fail(location, "the file has no array that fits; its numeric arrays are {}{}",
         format_variables(arrays), external_note);
  fail<UsageError>(location, "{}: the file has no numeric array {}; it has {}{}", Setting{setting},
                   quote_for_message(request), format_variables(arrays), external_note);
}

VariableContext::VariableContext(const VariableFile& file, const Variable& variable)
    : file_(file), own_name_(normalise_variable_name(variable.get_name())) {
  const auto add_attributes = [&](const std::string& path) {
    if (file.list_attributes)
      std::ranges::move(file.list_attributes(path), std::back_inserter(neighbours_));
  };
  add_attributes(variable.path);
  // NWB keeps the rate there.
  if (const std::string path = variable.get_parent() + "/starting_time"; file.find_variable(path))
    add_attributes(path);
  for (Variable group{variable.path}; !group.path.empty();) {
    group.path = group.get_parent();
    add_attributes(group.path);
    std::ranges::copy_if(file.variables, std::back_inserter(neighbours_),
                         [&](const Variable& other) {
                           return other.get_parent() == group.path && &other != &variable;
                         });
  }
}

const Variable* VariableContext::find_nearest(
    NameList names, const std::function<bool(const Variable&)>& is_accepted) const {
  for (const bool is_qualified : {true, false})
    for (const Variable& neighbour : neighbours_) {
      const std::string name = normalise_variable_name(neighbour.get_name());
      const auto is_match = [&](std::string_view word) {
        return is_qualified
                   ? name == own_name_ + std::string(word) || name == std::string(word) + own_name_
                   : name == word;
      };
      if (std::ranges::any_of(names, is_match) && is_accepted(neighbour)) return &neighbour;
    }
  return nullptr;
}

std::optional<double> VariableContext::find_number(NameList names) const {
  const Variable* const match =
      find_nearest(names, [](const Variable& v) { return v.open_source && v.count_values() == 1; });
  return match ? std::optional(file_.read_numbers(*match)[0]) : std::nullopt;
}

std::vector<std::string> VariableContext::find_texts(NameList names, Index count) const {
  const Variable* const match = find_nearest(names, [&](const Variable& v) {
    return v.read_texts && v.count_values() == static_cast<double>(count);
  });
  std::vector<std::string> texts = match ? match->read_texts() : std::vector<std::string>();
  if (std::ssize(texts) != count) return {};
  for (std::string& text : texts)
    text = convert_to_utf8(trim_whitespace(text.substr(0, text.find('\0'))));
  return texts;
}

std::optional<StartTime> VariableContext::find_start_time() const {
  for (const NameList names :
       {NameList{"timestampsreferencetime"}, NameList{"sessionstarttime", "starttime"}})
    for (const std::string& text : find_texts(names, 1))
      if (const auto time = parse_timestamp(text);
          time && !time->interpretations && time->seconds >= min_unix_time)
        return StartTime{time->seconds, false, time->is_utc};
  return std::nullopt;
}

std::string normalise_variable_name(std::string_view name) {
  std::string text = convert_to_lowercase(name);
  std::erase_if(text, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); });
  return text;
}

bool has_label_name(const Variable& variable) {
  return variable.open_source && has_word(split_name_words(variable.get_name()),
                                          {"label", "labels", "truth", "events", "annotations",
                                           "onsets", "peaks", "rpeaks", "beats", "picks"});
}

bool has_time_name(const Variable& variable) {
  return variable.open_source &&
         is_one_of(normalise_variable_name(variable.get_name()), time_names);
}

}  // namespace avrflow
