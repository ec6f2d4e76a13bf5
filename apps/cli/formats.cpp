#include "apps/cli/command.hpp"
#include "apps/cli/output.hpp"
#include "nodes/formats/format_registry.hpp"

namespace avrflow::cli {
namespace {

std::string join_format_names(const Format::Names& names) {
  return join_names({names.begin(), names.end()});
}

/// The names in `contents` whose flag is set.
std::string join_supported(std::initializer_list<std::pair<bool, const char*>> contents) {
  std::vector<std::string> names;
  for (const auto& [is_supported, name] : contents)
    if (is_supported) names.emplace_back(name);
  return join_names(names);
}

class FormatsCommand : public Command {
 public:
  void execute_command(const StringList& /*operands*/) override {
    std::string text = "| Format | Names | Extensions | Reads | Writes |\n|---|---|---|---|---|\n";
    for (const Format& format : get_formats()) {
      const std::string readable = join_supported(
          {{format.open_reader, "signals"},
           {format.read_labels || format.layout == Format::Layout::table, "labels"}});
      const std::string writable = join_supported({{format.create_signal_encoder, "signals"},
                                                   {format.create_event_encoder, "events"},
                                                   {format.create_record_encoder, "records"}});
      text += fmt::format("| {} | {} | {} | {} | {} |\n", format.title,
                          join_format_names(format.names), join_format_names(format.extensions),
                          format.unsupported_hint.empty()
                              ? readable
                              : fmt::format("no: {}", format.unsupported_hint),
                          writable);
    }
    print_text(text);
  }
};

}  // namespace

CommandType create_formats_command() {
  return {"formats",
          "",
          0,
          0,
          "Lists the file formats. The names are the values of --format and --to.",
          {"avrflow formats"},
          make_command<FormatsCommand>};
}

}  // namespace avrflow::cli
