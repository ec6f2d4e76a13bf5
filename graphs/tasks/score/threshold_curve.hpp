// Computes a ThresholdCurve.
#pragma once

#include "graphs/tasks/score/score.hpp"
#include "nodes/math/risk/scorer.hpp"

namespace avrflow {

/// The requested thresholds in ascending order or, if there are none, 200 evenly spaced ones that
/// reach from 2 to 20 times `typical_score`.
std::vector<double> resolve_thresholds(std::vector<double> requested, double typical_score);

inline double find_max_score(const Labels& detections) {
  return detections.events.empty() ? 0
                                   : std::ranges::max(detections.events, {}, &Event::score).score;
}

/// The time that was scored is left unset.
ThresholdCurve compute_curve(const std::vector<double>& thresholds, const Labels& detections,
                             const Labels& labels, const ScoringRule& rule);

}  // namespace avrflow
