// One row of an experiment, with one seed: making its detector, and testing that on fresh data.
#pragma once

#include "apps/papers/reproduce.hpp"
#include "graphs/run/run.hpp"
#include "nodes/math/learning/train_settings.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow::papers {

/// A generated signal and its labels.
struct Labelled {
  /// Takes the parameters of a generate node.
  explicit Labelled(const Value& generator);
  /// This outlives it.
  Recording recording() const;

  Signal signal;
  Labels labels;
};

class Trial {
 public:
  /// `repeat` counts the seeds from 0.
  Trial(const Setup& setup, std::string row, int repeat);

  /// Trains it or, where the row trains nothing, tunes it. `on_pass` sees it as it learns.
  Graph detector(const std::function<void(const Graph&)>& on_pass = {}) const;
  /// From the row's own generator, with a seed that nothing is trained on.
  const Labelled& test() const { return *test_; }
  Counts count(const Graph& detector, const Value& settings = Value::map()) const;
  /// A model's output for the test signal, ahead of its threshold.
  std::vector<float> outputs(const Graph& model) const;

  std::string row;
  int repeat;
  RiskSettings risk;

 private:
  FlatGraph graph_;
  Value entry_;
  Value generator_;
  std::optional<Labelled> test_;
};

/// Measures each row with each seed, side by side. For each row it gives a map of each measure's
/// mean, as NAME, and of its standard deviation, as NAME_sd.
Value run_trials(const Setup& setup, const std::function<Value(const Trial&)>& measure);

/// What `run_trials` gives for one row, from a map of numbers for each seed.
Value summarised(const std::vector<Value>& measures);

/// "0.108 ± 0.003", or without the spread where there is none.
std::string with_spread(const Value& summary, const std::string& name, int decimals);
std::string mean(const Value& summary, const std::string& name, int decimals);

std::vector<std::string> rows(const Setup& setup);

}  // namespace avrflow::papers
