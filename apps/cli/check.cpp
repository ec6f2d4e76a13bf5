#include "apps/cli/graph_command.hpp"
#include "apps/cli/output.hpp"
#include "graphs/plan/plan.hpp"

namespace avrflow::cli {

namespace {

class CheckCommand : public GraphCommand {
 public:
  Params get_options() override {
    return Params{create_channel_count_param(channel_count_)} + get_graph_options();
  }

  void execute_command(const StringList& operands) override {
    expand_graph(operands);
    if (has_sources(operands)) {
      reject_options(StringList{"inputs"}, "with a recording");
      open_sources(operands);
      check_run(graph, recordings);
    } else {
      Params unused_options = input.params();
      std::erase_if(unused_options, [](const Param& option) { return option.name == "rate"; });
      reject_options(unused_options, "without a recording");
      Job job;
      job.recording_count = std::numeric_limits<int>::max();  // Validate for any recording count.
      const Plan plan(graph, job, create_declared_source(graph, input.rate, channel_count_));
      check_has_results(graph);
    }
    print_text(operands[0] + ": ok\n");
  }

 private:
  std::optional<int> channel_count_;
};

}  // namespace

CommandType create_check_command() {
  return {"check",
          "GRAPH [RECORDING...]",
          1,
          CommandType::unlimited,
          "Validates a graph or a model without running it. Each error includes its file, line and "
          "column. With the recordings and inputs of a run, it validates the graph for those; "
          "otherwise for any rate and channels that fit it.",
          {"avrflow check compare.yaml", "avrflow check picker.yaml --rate 100 --inputs 3",
           "avrflow check pair.yaml --input first=a.csv --input second=b.csv"},
          make_command<CheckCommand>};
}

}  // namespace avrflow::cli
