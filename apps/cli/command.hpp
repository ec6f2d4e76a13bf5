// One declaration per command generates its parsing, help, completion and man page.
#pragma once

#include <memory>
#include <set>

#include "nodes/contract/param.hpp"

namespace avrflow::cli {

using StringList = std::vector<std::string>;

class Command {
 public:
  virtual ~Command() = default;
  /// The parameter `look_ahead` is the option --look-ahead. `output` is also -o.
  virtual Params get_options() { return {}; }
  /// Throws on failure.
  virtual void execute_command(const StringList& operands) = 0;

  /// Returns get_options(), plus --force if the command has an `output` option.
  Params list_options();

  bool force = false;
  std::set<std::string> given_options;  ///< Parameter names of the options on the command line.

 protected:
  /// Throws "OPTION has no effect `context`" if any of `unused_options` was given.
  void reject_options(const Params& unused_options, std::string_view context) const;
  void reject_options(const StringList& unused_options, std::string_view context) const;
};

struct CommandType {
  static constexpr int unlimited = std::numeric_limits<int>::max();

  std::string name;
  std::string operands;  ///< The operand syntax in the usage line.
  int min_operand_count = 0;
  int max_operand_count = 0;
  std::string purpose;
  StringList examples;
  std::function<std::unique_ptr<Command>()> factory;
};

template <class T>
std::unique_ptr<Command> make_command() {
  return std::make_unique<T>();
}

const std::vector<CommandType>& get_commands();

/// Throws UsageError if no command is called `name`.
const CommandType& find_command(const std::string& name);

/// Returns the option's flag, such as "--look-ahead".
std::string format_flag(const Param& option);

/// Sets the options of `command`. Returns the operands, or nullopt for --help.
std::optional<StringList> parse_arguments(const CommandType& type, Command& command,
                                          StringList arguments);

CommandType create_train_command();
CommandType create_detect_command();
CommandType create_score_command();
CommandType create_report_command();
CommandType create_repair_command();
CommandType create_tune_command();
CommandType create_info_command();
CommandType create_convert_command();
CommandType create_generate_command();
CommandType create_export_command();
CommandType create_bundle_command();
CommandType create_run_command();
CommandType create_check_command();
CommandType create_explain_command();
CommandType create_nodes_command();
CommandType create_formats_command();
CommandType create_reproduce_command();
CommandType create_completion_command();
CommandType create_man_command();

}  // namespace avrflow::cli
