// The experiments of the two papers that avrflow is built on.
#pragma once

#include "graphs/spec/graph.hpp"

namespace avrflow::papers {

struct ExperimentSetup {
  Graph graph;  ///< Each of its outputs is a row of the table.
  Value settings = Value::map();
  Index seed = 1;  ///< The first of `seed_count` consecutive seeds.
  int seed_count = 1;
  int thread_count = 0;
};

struct ExperimentResult {
  Value metrics = Value::map();
  std::string caption;
  std::vector<std::vector<std::string>> table;
  std::vector<std::pair<std::string, std::string>> figures;  ///< SVG, by name.
};

/// Spreeuwers, van der Zwaag and van der Heijden, "Context dependent learning in neural networks".
ExperimentResult run_pulse_experiment(const ExperimentSetup& setup);
ExperimentResult run_step_experiment(const ExperimentSetup& setup);

/// Phillips, on the error surface of unevenly represented classes. It uses no graph.
ExperimentResult run_balance_experiment(const ExperimentSetup& setup);
/// Measures the effect of class balancing in the train node.
ExperimentResult run_rare_event_experiment(const ExperimentSetup& setup);

}  // namespace avrflow::papers
