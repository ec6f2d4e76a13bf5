// The output type, delay and computational cost of each node of a graph.
#pragma once

#include "graphs/plan/plan.hpp"

namespace avrflow {

/// Delays are in samples of the recording. Costs are in multiply-adds per sample of the recording.
struct Explanation {
  struct Step {
    std::string name;
    std::string use;
    std::vector<int> in;               ///< The indices of its producers in `steps`.
    std::optional<StreamType> stream;  ///< Its first output.
    double delay = 0;                  ///< From the recording to its output.
    double cost = 0;
  };

  explicit Explanation(const Plan& plan);

  std::vector<Step> steps;  ///< In topological order.
  std::vector<std::pair<std::string, int>> outputs;
  std::optional<double> rate;
  double delay = 0;  ///< The maximum over all outputs and sinks.
  double cost = 0;

  Value build_summary() const;
};

}  // namespace avrflow
