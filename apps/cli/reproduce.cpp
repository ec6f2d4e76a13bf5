#include "apps/papers/reproduce.hpp"

#include <filesystem>

#include "apps/cli/help.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"

namespace avrflow::cli {
namespace {

struct Experiment {
  std::string name;
  std::string graph;
  int default_seed_count;
  std::vector<papers::ExperimentResult (*)(const papers::ExperimentSetup&)> parts;
};

Experiment find_experiment(const std::string& name) {
  StringList names;
  for (const Experiment& experiment :
       {Experiment{"pulse", "pulse_paper", 5, {papers::run_pulse_experiment}},
        Experiment{"step", "step_paper", 4, {papers::run_step_experiment}},
        Experiment{"balance",
                   "rare_pulses",
                   10,
                   {papers::run_balance_experiment, papers::run_rare_event_experiment}}})
    if (names.emplace_back(experiment.name) == name) return experiment;
  throw UsageError(
      fmt::format("unknown experiment \"{:.60}\"{}", name, format_suggestion(name, names)));
}

class ReproduceCommand : public Command {
 public:
  Params get_options() override {
    return {
        param("output", output_directory_, "The directory for the SVG figures."),
        param("json", json_, "Print the results as JSON."),
        param("seeds", seed_count_,
              "The number of seeds to run; by default 5 for pulse, 4 for step and 10 for balance.")
            .between(1, 1000),
        param("seed", setup_.seed, "The first seed.").between(0, 1e9),
        param("graph", graph_path_,
              "Run this copy of the experiment's graph: pulse_paper, step_paper or rare_pulses."),
        overrides_.create_param("Set a graph parameter, or a node parameter as node.name."),
        param("threads", setup_.thread_count, "The number of threads; 0 uses one per core.")
            .between(0, 4096),
    };
  }

  void execute_command(const StringList& operands) override {
    const Experiment experiment = find_experiment(operands[0]);
    setup_.graph = graph_path_.name.empty() ? find_shipped_graph(experiment.graph)
                                            : load_graph(graph_path_.name);
    setup_.settings = overrides_.parse_settings();
    if (setup_.settings["seed"])
      throw UsageError("--set seed is not supported; set the first seed with --seed");
    setup_.seed_count = seed_count_.value_or(experiment.default_seed_count);
    std::error_code error;
    if (!output_directory_.name.empty())
      std::filesystem::create_directories(output_directory_.name, error);
    if (error)
      fail(SourceLocation{output_directory_.name}, "cannot create the output directory: {}",
           error.message());

    Value summary = Value::map();
    std::string text;
    for (const auto part : experiment.parts) {
      const papers::ExperimentResult findings = part(setup_);
      summary.merge_items(findings.metrics);
      text +=
          (text.empty() ? "" : "\n") + findings.caption + "\n\n" + format_table(findings.table, 1);
      for (const auto& [name, svg] : findings.figures)
        if (!output_directory_.name.empty())
          print_text(svg, output_directory_.name + "/" + name + ".svg", {"figure", "<svg"});
    }
    print_text(json_ ? format_json(summary) + "\n" : text);
  }

 private:
  papers::ExperimentSetup setup_;
  Path output_directory_;
  Path graph_path_;
  bool json_ = false;
  std::optional<int> seed_count_;
  Overrides overrides_;
};

}  // namespace

CommandType create_reproduce_command() {
  return {"reproduce",
          "pulse|step|balance",
          1,
          1,
          "Runs an experiment of the two source papers. It prints the measured and the published "
          "results, with the spread over seeds.",
          {"avrflow reproduce pulse -o figures", "avrflow reproduce step --seeds 1 --set noise=0.5",
           "avrflow nodes step_paper > mine.yaml; avrflow reproduce step --graph mine.yaml"},
          make_command<ReproduceCommand>};
}

}  // namespace avrflow::cli
