#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/model/model.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"

namespace avrflow::cli {
namespace {

std::string format_node_list(const Value& list) {
  StringList names;
  for (const Value& node : list.items)
    names.push_back(fmt::format("{} ({})", node["name"].text, node["use"].text));
  return names.empty() ? "nothing" : join_names(names);
}

std::string format_tensor(const Value& stream, std::string_view length_name) {
  return fmt::format("{}, float32 (1, {}, {}){}", stream["name"].text,
                     stream["channels"].items.size(), length_name,
                     stream["rate"] ? " at " + stream["rate"].text + " Hz" : "");
}

std::string format_export_summary(const Value& summary) {
  return fmt::format(
      "input    {}\noutput   {}\n\n"
      "Steps not included in the ONNX file (--json prints their parameters):\n"
      "before   {}{}\nafter    {}\n",
      format_tensor(summary["input"], "samples"), format_tensor(summary["output"], "frames"),
      summary["rate"] ? "resampling to " + summary["rate"].text + " Hz, then " : "",
      format_node_list(summary["preprocessing"]), format_node_list(summary["decoding"]));
}

class ExportCommand : public Command {
 public:
  Params get_options() override {
    return {param("output", output_, "The ONNX file to write.").required(),
            param("json", json_, "Print the excluded preprocessing and decoding steps as JSON."),
            overrides_.create_param("Override a model parameter, such as level=0.8.")};
  }

  void execute_command(const StringList& operands) override {
    check_extension(output_.name, {"onnx"});
    const Value summary =
        export_onnx(Model(load_graph(operands[0]), overrides_.parse_settings()), output_.name);
    if (output_.name != "-" && output_.name != "/dev/stdout")
      print_text(json_ ? format_json(summary) + "\n" : format_export_summary(summary));
  }

 private:
  Path output_;
  bool json_ = false;
  Overrides overrides_;
};

}  // namespace

CommandType create_export_command() {
  return {
      "export",
      "MODEL -o MODEL.onnx",
      1,
      1,
      "Writes a model's network as ONNX, and lists the preprocessing and decoding that it "
      "excludes. detect --give features and --give scores write the network's input and output.",
      {"avrflow export ecg -o ecg.onnx"},
      make_command<ExportCommand>};
}

}  // namespace avrflow::cli
