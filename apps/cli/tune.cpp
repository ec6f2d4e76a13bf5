#include "graphs/tasks/tune/tune.hpp"

#include <filesystem>

#include "apps/cli/archives.hpp"
#include "apps/cli/help.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/plan/settings.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"
#include "graphs/tasks/score/score.hpp"
#include "graphs/tasks/tune/tunable_parameters.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow::cli {
namespace {

class TuneCommand : public Command {
 public:
  Params get_options() override {
    return Params{param("output", output_, "The file for the tuned graph.").required()} +
           tuning_.risk.params() +
           Params{param("vary", tuning_.vary,
                        "What to tune: NAME, NAME=LOW:HIGH or NAME=A,B,C, where NAME is a "
                        "parameter of the graph or, as node.name, of a node. By default the "
                        "graph's numeric parameters; without any, the numbers in its nodes.")
                      .in("name"),
                  overrides_.create_param(
                      "Override a parameter before tuning, such as operator=spacek."),
                  param("json", json_, "Print the result as JSON.")} +
           archive_arguments_.params() + input_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    const Graph graph = apply_settings(load_graph(operands[0]), overrides_.parse_settings());
    auto recordings = archive_arguments_.open_recordings(std::span(operands).subspan(1), input_);
    check_extension(output_.name, {"yaml", "yml"});
    OutputFile(output_.name, get_output_kind(graph->is_model())).flush_buffer();
    const TuningResult tuned =
        tune_graph(graph, recordings, tuning_, execution_.create_run_options());
    save_graph(*relocate_paths(tuned.graph, std::filesystem::absolute(output_.name).parent_path()),
               output_.name);
    const std::string text =
        json_ ? format_json(build_summary(tuned)) + "\n" : format_result_table(tuned);
    output_.name == "-" ? fmt::print(stderr, "{}", text) : print_text(text);
    if (tuned.after.counts.hits == 0)
      emit_warning(
          "the best trial has 0 hits: no tested values had a lower risk than detecting nothing");
    execution_.finish_run();
  }

 private:
  static Value build_summary(const TuningResult::Evaluation& state, const Costs& costs) {
    const Counts& counts = state.counts;
    return Value::map({{"values", state.values},
                       {"avr", encode(counts.avr(costs))},
                       {"f1", encode(counts.f1())},
                       {"misses", encode(counts.misses)},
                       {"false_alarms", encode(counts.false_alarms)},
                       {"multiples", encode(counts.multiples)}});
  }

  static Value build_summary(const TuningResult& tuned) {
    Value summary = build_summary(tuned.after, tuned.costs);
    summary.set_item("before", build_summary(tuned.before, tuned.costs));
    summary.set_item("trials", encode(tuned.trial_count));
    return summary;
  }

  static std::string format_result_table(const TuningResult& tuned) {
    std::vector<StringList> rows{{"", "before", "after"}};
    for (const Value& value : tuned.after.values.items)
      rows.push_back({value.key, tuned.before.values[value.key].text, value.text});
    const Counts& before = tuned.before.counts;
    const Counts& after = tuned.after.counts;
    rows.push_back({"errors", std::to_string(before.get_error_count()),
                    std::to_string(after.get_error_count())});
    rows.push_back({"AVR", fmt::format("{:.4f}", before.avr(tuned.costs)),
                    fmt::format("{:.4f}", after.avr(tuned.costs))});
    return format_table(rows, 1) +
           fmt::format("\nThe best of {} trials on {} labels. Score it on other recordings too.\n",
                       tuned.trial_count, after.get_label_count());
  }

  Path output_;
  TuningOptions tuning_;
  bool json_ = false;
  Overrides overrides_;
  ArchiveArguments archive_arguments_;
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_tune_command() {
  return {"tune",
          "GRAPH RECORDING... --tolerance DURATION -o GRAPH",
          1,
          CommandType::unlimited,
          "Sets a graph's parameters for the lowest counted risk on labelled recordings. It needs "
          "no gradient, so it works on any graph that outputs events, including a trained model.",
          {"avrflow tune step_operator steps.npy --tolerance 3 -o mine.yaml",
           "avrflow tune step_operator steps.npy --tolerance 3 --vary operator=canny,spacek --vary "
           "scale=1:20 --vary level -o mine.yaml",
           "avrflow tune ecg *.hea --tolerance 150ms --cost miss=5 -o sensitive.yaml"},
          make_command<TuneCommand>};
}

}  // namespace avrflow::cli
