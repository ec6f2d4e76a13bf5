// The statistics for the page's tables and charts. They include events that are not plotted.
#pragma once

#include "graphs/tasks/report/comparison.hpp"
#include "graphs/tasks/score/score.hpp"

namespace avrflow::page {

/// The score of one recording that has labels.
Score score_comparison(const std::string& name, const Comparison& comparison, const Costs& costs);

/// Rows of threshold, detection count, risk, precision and recall; all classes share the threshold.
Value sweep_thresholds(const InstrumentedModel& instrumented_model,
                       std::span<const Comparison> comparisons, const Costs& costs);

/// Rows of displacement and hit count. The unit is ms if every rate is known, else samples.
Value compute_displacement_histogram(std::span<const Comparison> comparisons);

}  // namespace avrflow::page
