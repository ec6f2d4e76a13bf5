// Trains one candidate on one set of recordings, by running the shipped graph `train`.
#pragma once

#include "graphs/tasks/train/recipe/candidate.hpp"
#include "graphs/tasks/train/setup.hpp"

namespace avrflow {

/// How long one network trains.
struct Schedule {
  double step_count = 0;
  /// In multiply-adds of the forward pass. An expensive network gets fewer steps.
  double max_work = 0;

  Schedule operator*(double factor) const { return {step_count * factor, max_work * factor}; }
};

struct TrainingRun {
  Arguments arguments;  ///< Of the graph.
  double work = 0;      ///< In the units of Schedule::max_work, including the front end.
};

/// Derives the arguments from `statistics`, then applies `setup.overrides`.
TrainingRun derive_training_run(const TrainingSetup& setup, const Candidate& candidate,
                                const DatasetStatistics& statistics, Schedule schedule);

/// Returns `options` with `trial` in each progress report. `trial` must outlive the run.
RunOptions name_progress(RunOptions options, std::string_view trial);

Graph fit_model(const Graph& graph, std::span<Recording> recordings,
                const DatasetStatistics& statistics, const Arguments& arguments,
                const RunOptions& options);

}  // namespace avrflow
