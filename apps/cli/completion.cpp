#include <map>

#include "apps/cli/help.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/catalogue.hpp"

namespace avrflow::cli {
namespace {

constexpr std::string_view script_template =
    R"(# Bash completion for avrflow. To use it: source <(avrflow completion)
_avrflow() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local options= first= words= files=
  [[ $word == = ]] && word=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  case ${{COMP_WORDS[1]}} in
    help) first='{0}' ;;
{1}  esac
  if ((COMP_CWORD == 1)); then
    words='{0} help --help --version'
  else
    case "${{COMP_WORDS[1]}} $previous" in
{2}      *)
        if [[ $word == -* ]]; then
          words="$options --help"
        else
          ((COMP_CWORD == 2)) && words=$first
          files=1
        fi ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; [[ $files ]] && compgen -f -- "$word")
  if [[ $files ]]; then compopt -o filenames 2>/dev/null || true; fi
}}
complete -F _avrflow avrflow
)";

/// Returns the completions, other than file names, for a `placeholder` of the usage line.
StringList list_placeholder_choices(std::string placeholder) {
  std::erase_if(placeholder, [](char c) { return c == '[' || c == ']'; });
  StringList words;
  for (const std::string& name : list_shipped_graph_names())
    if (placeholder == "GRAPH" || placeholder == "NAME" ||
        (placeholder == "MODEL" && find_shipped_graph(name)->is_model()))
      words.push_back(name);
  if (placeholder == "NAME")
    for (const NodeType& type : get_catalogue()) words.push_back(type.name);
  if (placeholder.empty() || !std::islower(static_cast<unsigned char>(placeholder[0])))
    return words;
  std::ranges::replace(placeholder, '|', ' ');
  return {placeholder};
}

std::string build_completion_script() {
  StringList names;
  std::string command_cases;
  std::map<std::string, StringList> patterns_by_action;
  for (const CommandType& type : get_commands()) {
    names.push_back(type.name);
    const auto command = type.factory();
    StringList flags;
    for (const Param& option : command->list_options()) {
      flags.push_back(format_flag(option));
      StringList words = option.choices;
      if (option.get_group_params)
        for (const Param& field : option.get_group_params()) words.push_back(field.name + "=");
      if (option.unit == "model") words = list_placeholder_choices("MODEL");
      if (option.type == Param::Type::boolean || option.type == Param::Type::path) continue;
      const std::string action = fmt::format("words='{}'{}", join_strings(words, " "),
                                             option.unit == "model" ? " files=1" : "");
      patterns_by_action[action].push_back(fmt::format("'{} {}'", type.name, flags.back()));
    }
    command_cases += fmt::format(
        "    {}) first='{}' options='{}' ;;\n", type.name,
        join_strings(list_placeholder_choices(type.operands.substr(0, type.operands.find(' '))),
                     " "),
        join_strings(flags, " "));
  }
  std::string option_cases;
  for (const auto& [action, patterns] : patterns_by_action)
    option_cases += fmt::format("      {}) {} ;;\n", join_strings(patterns, "|"), action);
  return fmt::format(script_template, join_strings(names, " "), command_cases, option_cases);
}

class CompletionCommand : public Command {
 public:
  void execute_command(const StringList& operands) override {
    if (!operands.empty() && operands[0] != "bash")
      throw UsageError(fmt::format("unsupported shell \"{:.60}\": expected bash", operands[0]));
    print_text(build_completion_script());
  }
};

}  // namespace

CommandType create_completion_command() {
  return {"completion",
          "[bash]",
          0,
          1,
          "Prints a script that completes commands, options and shipped names in Bash.",
          {"source <(avrflow completion)"},
          make_command<CompletionCommand>};
}

}  // namespace avrflow::cli
