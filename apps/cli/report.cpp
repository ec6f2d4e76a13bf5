#include "graphs/tasks/report/report.hpp"

#include "apps/cli/archives.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/score/score.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow::cli {
namespace {

class ReportCommand : public Command {
 public:
  Params get_options() override {
    return Params{
               param("output", page_path_, "The HTML file to write, or - for stdout.").required()} +
           risk_.params() +
           Params{overrides_.create_param("Override a model parameter, such as level=0.8.")} +
           archive_arguments_.params() + input_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    const Model model(load_graph(operands[0]), overrides_.parse_settings());
    auto recordings = archive_arguments_.open_recordings(std::span(operands).subspan(1), input_);
    check_extension(page_path_.name, {"html", "htm"});
    OutputFile file(page_path_.name, {"report", "<title>avrflow"});
    const std::string page =
        report(model, recordings, risk_, execution_.create_run_options(recordings, 2));
    execution_.finish_run();
    file.write_bytes(page);
    file.commit_output();
  }

 private:
  Path page_path_;
  RiskOptions risk_;
  Overrides overrides_;
  ArchiveArguments archive_arguments_;
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_report_command() {
  return {"report",
          "MODEL RECORDING... -o PAGE",
          1,
          CommandType::unlimited,
          "Writes a self-contained HTML report on a detector. It shows the signal with the labels "
          "and detections, the worst errors, the risk against the threshold, and the model. Labels "
          "are optional.",
          {"avrflow report ecg 106.hea 108.hea --tolerance 150ms -o report.html",
           "avrflow report model.yaml unlabelled.csv -o report.html"},
          make_command<ReportCommand>};
}

}  // namespace avrflow::cli
