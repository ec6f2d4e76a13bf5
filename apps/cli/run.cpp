#include <filesystem>

#include "apps/cli/graph_command.hpp"
#include "apps/cli/output.hpp"
#include "graphs/run/run.hpp"
#include "graphs/spec/json.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow::cli {
namespace {

/// Buffers one output, so that several can be written to stdout in sequence.
class BufferedOutput : public Collector {
 public:
  void begin_recording(const StreamType& type, const std::string& record) override {
    if (type.has_samples())
      throw UsageError("a signal cannot share stdout with other outputs; use -o or --show");
    Collector::begin_recording(type, record);
  }
};

class RunCommand : public GraphCommand {
 public:
  Params get_options() override {
    return Params{
               param("show", selected_output_, "Write only this output of the graph.").in("name")} +
           out_.params() + Params{out_.get_absolute_time_param()} + get_graph_options() +
           execution_.params();
  }

  void execute_command(const StringList& operands) override {
    expand_graph(operands, selected_output_);
    open_sources(operands);
    if (graph.outputs.empty()) reject_options(out_.params(), "on a graph without outputs");
    const bool is_buffered = shares_stdout() && !(is_live() && out_.get_format() == "jsonl");
    if (is_buffered && is_live())
      emit_warning(
          "several outputs share stdout, so they are written when the input ends; give --json or "
          "-o to get each row as soon as it is final");
    is_buffered ? run_with_buffered_outputs() : run_with_direct_writers();
    execution_.finish_run();
  }

 private:
  bool shares_stdout() const { return graph.outputs.size() > 1 && out_.output.name == "-"; }

  void run_with_direct_writers() {
    std::vector<std::pair<std::string, std::unique_ptr<Writer>>> files;
    std::vector<Writer*> writers;
    for (auto [name, wire] : graph.outputs) {
      StreamOutput stream_output = out_;
      std::filesystem::path path = out_.output.name;
      const WriteOptions options{.output_name = shares_stdout() ? name : ""};
      std::ranges::replace(name, '/', '_');
      if (graph.outputs.size() > 1 && !shares_stdout())
        stream_output.output.name = path.replace_extension("." + name + path.extension().string());
      writers.push_back(
          files
              .emplace_back(stream_output.output.name,
                            stream_output.open_stream_writer(recordings.size(), options))
              .second.get());
    }
    RunOptions options = execution_.create_run_options(recordings);
    if (shares_stdout()) options.threads = 1;  // Prevents interleaved lines.
    avrflow::run(graph, recordings, writers, options);
    for (Writer* const writer : writers) writer->prepare_commit(is_cancelled() ? ".partial" : "");
    for (const auto& [path, writer] : files) commit_writer(*writer, path);
  }

  void run_with_buffered_outputs() {
    std::vector<BufferedOutput> buffers(graph.outputs.size());
    std::vector<Writer*> writers;
    writers.reserve(buffers.size());
    for (BufferedOutput& output : buffers) writers.push_back(&output);
    avrflow::run(graph, recordings, writers, execution_.create_run_options(recordings));
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const std::string& name = graph.outputs[i].first;
      print_text(out_.json ? format_json(Value::map({{"output", encode(name)}})) + "\n"
                           : fmt::format("{}# {}\n", i ? "\n" : "", name));
      const auto writer = out_.open_stream_writer(recordings.size());
      for (const Collected& stream : buffers[i].streams) stream.write_stream_to(*writer);
      commit_writer(*writer, "-");
    }
  }

  std::string selected_output_;
  StreamOutput out_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_run_command() {
  return {"run",
          "GRAPH [RECORDING... | -]",
          1,
          CommandType::unlimited,
          "Runs a graph. Multiple outputs are written to stdout in sequence after the input ends; "
          "from a pipe, --json writes each row as soon as it is final, with its output's name. "
          "With -o out.csv each output is written to out.NAME.csv.",
          {"avrflow run compare labelled.csv --set first=mine.yaml --set second=pulse",
           "avrflow run pair.yaml --input first=a.csv --input second=b.csv",
           "avrflow run waveform x.npy --set span=200 -o prepared.npy"},
          make_command<RunCommand>};
}

}  // namespace avrflow::cli
