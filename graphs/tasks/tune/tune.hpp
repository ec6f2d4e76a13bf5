// Optimises a graph's parameters to minimise the counted risk on labelled recordings.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/run/run.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow {

struct TuningOptions {
  RiskOptions risk;
  std::vector<std::string> vary;  ///< Requests for `find_tunable_parameters`.
};

struct TuningResult {
  struct Evaluation {
    Value values;  ///< A map from parameter name to value.
    Counts counts;
  };

  Graph graph;  ///< With the best values written in.
  Evaluation before;
  Evaluation after;
  Costs costs;  ///< The costs of the minimised risk.
  Index trial_count = 0;
};

/// Scores the graph's first event stream: an output, or the input of an `avr` output node.
TuningResult tune_graph(const Graph& graph, std::span<Recording> recordings,
                        const TuningOptions& tuning, const RunOptions& options = {});

}  // namespace avrflow
