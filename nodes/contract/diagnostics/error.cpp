#include "nodes/contract/diagnostics/error.hpp"

#include <cctype>

namespace avrflow {
namespace {

/// The case-insensitive Levenshtein distance between `a` and `b`.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  const auto convert_to_lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t substitution_cost =
          diagonal + (convert_to_lower(letter) == convert_to_lower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({substitution_cost, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

std::string (*setting_formatter)(const Setting&) = [](const Setting& setting) {
  return setting.value.empty() ? "`" + setting.name + "`"
                               : fmt::format("`{}={}`", setting.name, setting.value);
};

}  // namespace

std::string SourceLocation::format_prefix() const {
  if (file.empty()) return "";
  if (line == 0) return file + ": ";
  if (column == 0) return fmt::format("{}:{}: ", file, line);
  return fmt::format("{}:{}:{}: ", file, line, column);
}

std::string join_names(const std::vector<std::string>& names) {
  constexpr std::size_t max_count = 30;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), max_count); ++i)
    text += (i ? ", " : "") + names[i];
  return names.size() > max_count ? fmt::format("{} and {} more", text, names.size() - max_count)
                                  : text;
}

std::string format_suggestion(std::string_view unknown_name,
                              const std::vector<std::string>& choices) {
  if (choices.empty()) return "";
  unknown_name = unknown_name.substr(0, 64);
  const auto nearest = std::ranges::min_element(
      choices, {}, [&](auto& choice) { return compute_edit_distance(unknown_name, choice); });
  if (compute_edit_distance(unknown_name, *nearest) <= (unknown_name.size() + 2) / 3 &&
      unknown_name.size() > 2)
    return fmt::format("; did you mean \"{}\"?", *nearest);
  return "; the choices are " + join_names(choices);
}

std::string format_setting(const Setting& setting) { return setting_formatter(setting); }

void set_setting_formatter(std::string (*formatter)(const Setting&)) {
  setting_formatter = formatter;
}

}  // namespace avrflow
