#include "apps/cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <sstream>
#include <utility>

namespace avrflow::cli {
namespace {

constexpr std::size_t line_width = 100;

/// Counts one column per UTF-8 code point, which approximates the width in most alphabets.
std::size_t count_display_columns(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char c) { return c < 0x80 || c >= 0xC0; });
}

}  // namespace

std::string format_default_value(const Param& param) {
  const Value value = param.get_value();
  if (param.is_required || value.text == "false") return "";
  StringList words;
  for (const Value& item : value.items)
    if (!item.text.empty())
      words.push_back(item.key.empty() ? item.text : item.key + "=" + item.text);
  return value.items.empty() ? value.text : join_names(words);
}

std::string join_strings(const StringList& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string format_table(const std::vector<StringList>& rows, std::size_t left_aligned_count) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const StringList& row : rows)
    for (std::size_t c = 0; c < row.size(); ++c)
      widths[c] = std::max(widths[c], count_display_columns(row[c]));
  std::string text;
  for (StringList row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c)
      row[c].insert(c < left_aligned_count ? row[c].size() : 0,
                    widths[c] - count_display_columns(row[c]), ' ');
    text += join_strings(row, "  ") + "\n";
  }
  return text;
}

std::string format_option_usage(const Param& option) {
  const std::string value = format_placeholder(option);
  return (option.name == "output" ? "-o, " : "") + format_flag(option) +
         (value.empty() ? "" : " " + value);
}

std::string format_help_entry(const std::string& name, const std::string& text, int column) {
  std::string wrapped_text;
  std::string line = name;
  std::istringstream words(text);
  bool is_first_word = true;
  for (std::string word; words >> word; is_first_word = false) {
    const bool needs_line_break = is_first_word ? column > 0 && std::ssize(line) > column - 2
                                                : line.size() + 1 + word.size() > line_width;
    if (needs_line_break) wrapped_text += std::exchange(line, "") + "\n";
    line = fmt::format("{:{}}{}", line,
                       is_first_word || needs_line_break ? column : std::ssize(line) + 1, word);
  }
  return wrapped_text + line + "\n";
}

std::string get_first_sentence(const std::string& text) {
  return text.substr(0, (text + " ").find(". ")) + ".";
}

std::string format_placeholder(const Param& param) {
  constexpr std::array placeholder_by_type{"",     "N",    "X",    "DURATION",
                                           "TEXT", "FILE", "NAME", "NAME=X,..."};
  std::string text =
      param.unit.empty() ? placeholder_by_type[static_cast<int>(param.type)] : param.unit;
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  const bool is_comma_separated =
      param.type != Param::Type::path && text.find('=') == std::string::npos;
  return param.is_list && is_comma_separated ? text + ",..." : text;
}

std::string format_param_help(const Param& param) {
  std::string text = param.doc;
  if (!param.choices.empty()) text += " One of " + join_names(param.choices) + ".";
  if (param.is_required) text += " Required.";
  if (const std::string default_text = format_default_value(param); !default_text.empty())
    text += " [" + default_text + "]";
  return text;
}

std::string format_overview() {
  std::string text =
      "avrflow learns to find events in signals from imprecise labels.\n\n"
      "usage: avrflow COMMAND [ARGUMENT...]\n\n";
  for (const CommandType& command : get_commands())
    text += format_help_entry("  " + command.name, get_first_sentence(command.purpose), 15);
  return text +
         "\nExamples:\n"
         "  avrflow train a.csv b.csv c.csv --tolerance 50ms -o model.yaml\n"
         "  avrflow detect model.yaml new.csv\n\n"
         "avrflow COMMAND --help prints details. A duration is 50ms, 0.05s or a number of "
         "samples.\n";
}

std::string format_command_help(const CommandType& type) {
  std::string text = fmt::format("usage: avrflow {} {}\n\n{}\nExamples:\n", type.name,
                                 type.operands, format_help_entry("", type.purpose, 0));
  for (const std::string& example : type.examples) text += "  " + example + "\n";
  const auto command = type.factory();
  const Params options = command->list_options();
  if (!options.empty()) text += "\nOptions:\n";
  for (const Param& option : options)
    text += format_help_entry("  " + format_option_usage(option), format_param_help(option));
  return text;
}

}  // namespace avrflow::cli
