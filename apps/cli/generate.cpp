#include <filesystem>

#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/catalogue.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/input_file.hpp"

namespace avrflow::cli {
namespace {

class GenerateCommand : public Command {
 public:
  Params get_options() override {
    Params generator_params = generator_->params();
    std::erase_if(generator_params,
                  [](const Param& p) { return p.name == "shape" || p.name == "fresh"; });
    return out_.params() + generator_params + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    Value generator_settings = serialize_params(generator_->params());
    generator_settings.set_item("shape", Value::create_scalar(operands[0]));
    const FlatGraph graph =
        expand(find_shipped_graph("generate"), {Value::map({{"made", generator_settings}})});
    const std::string& path = out_.output.name;
    const auto signal_writer = out_.open_stream_writer(1);
    if (is_stream(path)) {
      avrflow::run(graph, {}, {nullptr, nullptr, signal_writer.get()},
                   execution_.create_run_options());
      commit_writer(*signal_writer, path);
    } else {
      const std::string label_path = std::filesystem::path(path).replace_extension(".events.csv");
      const auto label_writer = open_writer(
          label_path,
          {.is_label_output = true, .recording_path = std::filesystem::path(path).filename()});
      avrflow::run(graph, {}, {signal_writer.get(), label_writer.get()},
                   execution_.create_run_options());
      // Replace neither file unless both can be replaced.
      label_writer->prepare_commit(is_cancelled() ? ".partial" : "");
      commit_writer(*signal_writer, path);
      commit_writer(*label_writer, label_path);
    }
    execution_.finish_run();
  }

 private:
  std::unique_ptr<Node> generator_ = find_node_type("generate")->make();
  StreamOutput out_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_generate_command() {
  return {"generate",
          "pulses|steps",
          1,
          1,
          "Generates a labelled test signal. The labels are written to the sidecar file "
          "NAME.events.csv; on stdout they are a column of 0s and 1s.",
          {"avrflow generate pulses --length 50000 --jitter 1 -o sloppy.npy",
           "avrflow generate steps --length 200000 | avrflow train - --tolerance 3 -o step.yaml"},
          make_command<GenerateCommand>};
}

}  // namespace avrflow::cli
