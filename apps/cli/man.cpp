#include <map>

#include "apps/cli/help.hpp"
#include "apps/cli/output.hpp"

namespace avrflow::cli {
namespace {

constexpr std::string_view page_template = R"(.TH AVRFLOW 1 "" avrflow "User Commands"
.nh
.ad l
.SH NAME
avrflow \- learn to find events in signals from imprecise labels
.SH SYNOPSIS
.B avrflow
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
avrflow trains a detector on labelled recordings, and runs it on files and live streams.
A duration is 50ms, 0.05s or a number of samples.
Results go to stdout, and warnings to stderr; progress is shown only if stderr is a terminal.
.SH COMMANDS
{}.SH COMMON OPTIONS
{}.SH EXIT STATUS
0 for success, even if no event is detected; 1 for invalid input or a failed run;
2 for a usage error; 130 after an interrupt.
)";

/// Escapes `text` so that roff interprets no request or escape sequence in it.
std::string format_roff_line(const std::string& text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string{c};
  return escaped + "\n";
}

std::string format_roff_option(const Param& option) {
  return ".TP\n.B " + format_roff_line(format_option_usage(option)) +
         format_roff_line(format_param_help(option));
}

std::string build_man_page() {
  constexpr int min_common_use_count = 4;
  std::map<std::string, int> use_counts;
  for (const CommandType& type : get_commands()) {
    const auto command = type.factory();
    for (const Param& option : command->list_options())
      use_counts[format_roff_option(option)] += option.name != "output";
  }

  std::string sections;
  for (const CommandType& type : get_commands()) {
    sections += ".SS " + format_roff_line("avrflow " + type.name + " " + type.operands) +
                format_roff_line(type.purpose);
    sections += ".PP\n.RS 4\n.nf\n";
    for (const std::string& example : type.examples) sections += format_roff_line(example);
    sections += ".fi\n.RE\n";
    const auto command = type.factory();
    StringList common_flags;
    for (const Param& option : command->list_options()) {
      if (use_counts[format_roff_option(option)] < min_common_use_count)
        sections += format_roff_option(option);
      else
        common_flags.push_back(format_flag(option));
    }
    if (!common_flags.empty())
      sections +=
          ".PP\n" + format_roff_line("Common options: " + join_strings(common_flags, ", ") + ".");
  }
  std::string options;
  for (const auto& [text, count] : use_counts) options += count >= min_common_use_count ? text : "";
  return fmt::format(page_template, sections, options);
}

class ManCommand : public Command {
 public:
  void execute_command(const StringList& /*operands*/) override { print_text(build_man_page()); }
};

}  // namespace

CommandType create_man_command() {
  return {"man",
          "",
          0,
          0,
          "Prints the manual page, in roff.",
          {"avrflow man | man -l -"},
          make_command<ManCommand>};
}

}  // namespace avrflow::cli
