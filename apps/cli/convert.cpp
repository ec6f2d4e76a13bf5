#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"

namespace avrflow::cli {
namespace {

class ConvertCommand : public Command {
 public:
  Params get_options() override {
    return out_.params() +
           Params{param("events", events_, "Write the recording's labels instead of its signal."),
                  param("intervals", input_.label_file.intervals,
                        "Read the labels as intervals, also the runs of a label column and the "
                        "waves and rhythms of WFDB."),
                  out_.get_absolute_time_param()} +
           input_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    const Value kind = encode(events_ ? Kind::events : Kind::signal);
    if (!events_)
      reject_options(Params{Param{"labels"}, Param{"intervals"}} + input_.label_file.params(),
                     "without --events");
    reject_options(StringList{"keep_constant"}, "on convert, which keeps every sample");
    // Treat every column as a signal channel, so that none is dropped.
    if (!events_ && input_.label_column.empty()) input_.label_column = "none";
    auto recordings = open_recordings(operands, input_);
    const auto writer = out_.open_stream_writer(
        1, {.has_ignored_ranges = events_ && !recordings[0].get_labels().ignored.empty(),
            .is_label_output = events_,
            .has_end_column = events_ && recordings[0].get_labels().has_ends()});
    avrflow::run(expand(find_shipped_graph("convert"), {Value::map({{"kind", kind}})}), recordings,
                 {writer.get()}, execution_.create_run_options());
    commit_writer(*writer, out_.output.name);
    execution_.finish_run();
  }

 private:
  StreamOutput out_;
  bool events_ = false;
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_convert_command() {
  return {
      "convert",
      "RECORDING -o OUT",
      1,
      1,
      "Writes a recording, or its labels, in another format. Samples are written in physical "
      "units.",
      {"avrflow convert 106.hea -o 106.npy", "avrflow convert night.edf --channels ECG -o ecg.csv",
       "avrflow convert 106.hea --events --only V -o ectopic.csv"},
      make_command<ConvertCommand>};
}

}  // namespace avrflow::cli
