#include "apps/cli/command.hpp"

namespace avrflow::cli {

const std::vector<CommandType>& get_commands() {
  static const std::vector<CommandType> command_types{
      create_train_command(),       //
      create_detect_command(),      //
      create_score_command(),       //
      create_report_command(),      //
      create_repair_command(),      //
      create_tune_command(),        //
      create_info_command(),        //
      create_convert_command(),     //
      create_generate_command(),    //
      create_export_command(),      //
      create_bundle_command(),      //
      create_run_command(),         //
      create_check_command(),       //
      create_explain_command(),     //
      create_nodes_command(),       //
      create_formats_command(),     //
      create_reproduce_command(),   //
      create_completion_command(),  //
      create_man_command(),         //
  };
  return command_types;
}

const CommandType& find_command(const std::string& name) {
  StringList names;
  for (const CommandType& command : get_commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw UsageError(
      fmt::format("unknown command \"{:.60}\"{}", name, format_suggestion(name, names)));
}

}  // namespace avrflow::cli
