// Help text, generated from the declarations of commands and nodes.
#pragma once

#include "apps/cli/command.hpp"

namespace avrflow::cli {

std::string format_overview();
std::string format_command_help(const CommandType& type);

/// Formats `name`, followed by `text` word-wrapped and indented to `column`.
std::string format_help_entry(const std::string& name, const std::string& text, int column = 28);
std::string get_first_sentence(const std::string& text);

std::string join_strings(const StringList& words, std::string_view separator);
/// The first `left_aligned_count` columns are left-aligned, and the others right-aligned.
std::string format_table(const std::vector<StringList>& rows, std::size_t left_aligned_count);

/// For example, "-o, --output FILE".
std::string format_option_usage(const Param& option);
/// The placeholder for the value, such as "DURATION", "FILE" or "N,...".
std::string format_placeholder(const Param& param);
/// Empty if `param` is required, or its default is false or unset.
std::string format_default_value(const Param& param);
/// The doc of `param`, followed by its choices and its default.
std::string format_param_help(const Param& param);

}  // namespace avrflow::cli
