#include "apps/cli/archives.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/model/model.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/input_file.hpp"

namespace avrflow::cli {
namespace {

class DetectCommand : public Command {
 public:
  Params get_options() override {
    return out_.params() +
           Params{out_.get_absolute_time_param(),
                  param("starts", includes_starts_,
                        "Also write a row without an end as soon as an interval starts."),
                  overrides_.create_param("Override a model parameter, such as level=0.8."),
                  param("give", model_output_,
                        "The output: the events, or the exported network's input (features) or "
                        "output (scores).")} +
           archive_arguments_.params() + input_.get_signal_params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    const Detector detector(load_graph(operands[0]), overrides_.parse_settings());
    const auto paths = std::span(operands).subspan(1);
    if (archive_arguments_.is_batch(paths, out_.output.name))
      return detect_archive(detector, paths);
    auto recordings = open_recordings(paths, input_);
    const auto event_writer =
        out_.open_stream_writer(recordings.size(), {.includes_starts = includes_starts_});
    detector.detect(recordings, *event_writer, execution_.create_run_options(recordings),
                    model_output_);
    commit_writer(*event_writer, out_.output.name);
    execution_.finish_run();
  }

 private:
  void detect_archive(const Detector& detector, std::span<const std::string> paths) {
    if (model_output_ != ModelOutput::events)
      throw UsageError("--give features and --give scores require one recording, not a batch");
    reject_options(StringList{"starts"}, "on a batch of recordings");
    const Archive archive = archive_arguments_.list_archive(paths, input_);
    const std::string& output = out_.output.name;
    Batch batch = create_batch_with_progress(detector, archive, execution_);
    if (archive_arguments_.is_directory_output(paths, output)) {
      batch.detect(output, out_.get_format().empty() ? "csv" : out_.get_format(),
                   out_.absolute_time);
    } else {
      // A count of 2 forces the record column, even in a shard with one recording.
      const auto event_writer = out_.open_stream_writer(2);
      batch.detect(*event_writer);
      if (batch.failures.empty()) {
        commit_writer(*event_writer, output);
      } else if (batch.failures.size() < archive.entries.size()) {
        event_writer->commit_output(".partial");
        if (is_file(output + ".partial") && output != "-")
          emit_warning("the events of the recordings that did not fail are in " + output +
                       ".partial");
      }
    }
    execution_.finish_run();
    report_batch_result(batch, archive);
  }

  StreamOutput out_;
  bool includes_starts_ = false;
  Overrides overrides_;
  ModelOutput model_output_ = ModelOutput::events;
  ArchiveArguments archive_arguments_;
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_detect_command() {
  return {"detect",
          "MODEL [RECORDING... | DIRECTORY... | -]",
          1,
          CommandType::unlimited,
          "Detects events in recordings or a live stream. MODEL is a file, or the name of a "
          "shipped model such as ecg. On a pipe each event is written as soon as it is final. With "
          "-o DIRECTORY/ it writes one file per recording, and a rerun skips up-to-date results.",
          {"avrflow detect ecg holter.edf -o beats.csv",
           "avrflow detect ecg archive/ -o beats/ --shard 3/100",
           "some_live_source | avrflow detect ecg - --rate 360",
           "arecord -f S16_LE -r 32000 | avrflow detect song.yaml -"},
          make_command<DetectCommand>};
}

}  // namespace avrflow::cli
