// Maps the sum of a network's outputs around an event to the probability that the event is real.
#pragma once

#include <span>
#include "nodes/contract/param.hpp"

namespace avrflow {

/// probability = logistic(slope * log(exp(4 sum) - 1) + bias). The defaults are close to the
/// identity for sums up to 0.9, and saturate above it.
struct Calibration {
  double slope = 1;
  double bias = -1.85;

  Params params();
  double compute_probability(double sum) const;
  /// The inverse of `compute_probability`.
  double compute_sum(double probability) const;
};

/// A detection on held-out data.
struct ScoredDetection {
  float sum = 0;
  bool is_hit = false;
};

/// Logistic regression, with a Gaussian prior at `prior` that dominates for few detections. Sums
/// below 0.25 never get a probability above 0.5: a clean data set may justify that, but noise does
/// not.
Calibration fit_calibration(std::span<const ScoredDetection> detections, Calibration prior = {});

}  // namespace avrflow
