#include "nodes/math/risk/calibration.hpp"

#include <cmath>

namespace avrflow {

namespace {

constexpr double sum_gain = 4;
constexpr double min_accepted_sum = 0.25;

double compute_feature(double sum) {
  const double x = sum_gain * std::max(sum, 1e-30);
  return x + std::log(-std::expm1(-x));
}

double compute_logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

Params Calibration::params() {
  return {param("slope", slope, "The factor of log(exp(4 sum) - 1) in the log odds.")
              .between(1e-3, 1e3),
          param("bias", bias, "The constant in the log odds.").between(-1e3, 1e3)};
}

double Calibration::compute_probability(double sum) const {
  return compute_logistic(slope * compute_feature(sum) + bias);
}

double Calibration::compute_sum(double probability) const {
  probability = std::clamp(probability, 0.0, 1.0);
  const double feature = (std::log(probability / (1 - probability)) - bias) / slope;
  return (std::max(feature, 0.0) + std::log1p(std::exp(-std::abs(feature)))) / sum_gain;
}

// Newton's method, on the slope and on the log odds at a sum of 0.5, which are nearly independent.
Calibration fit_calibration(std::span<const ScoredDetection> detections, Calibration prior) {
  constexpr double slope_precision = 4;
  constexpr double centre_precision = 2;
  const double origin = compute_feature(0.5);
  const double prior_centre = prior.bias + prior.slope * origin;
  std::vector<double> features;
  features.reserve(detections.size());
  for (const ScoredDetection& detection : detections)
    features.push_back(compute_feature(detection.sum) - origin);
  double slope = prior.slope;
  double centre = prior_centre;
  for (int iteration = 0; iteration < 40; ++iteration) {
    double slope_gradient = slope_precision * (slope - prior.slope);
    double centre_gradient = centre_precision * (centre - prior_centre);
    double slope_curvature = slope_precision;
    double centre_curvature = centre_precision;
    double cross_curvature = 0;
    for (std::size_t i = 0; i < features.size(); ++i) {
      const double x = features[i];
      const double p = compute_logistic(slope * x + centre);
      const double error = p - detections[i].is_hit;
      const double variance = p * (1 - p);
      slope_gradient += error * x;
      centre_gradient += error;
      slope_curvature += variance * x * x;
      cross_curvature += variance * x;
      centre_curvature += variance;
    }
    const double determinant =
        slope_curvature * centre_curvature - cross_curvature * cross_curvature;
    const double slope_step =
        (centre_curvature * slope_gradient - cross_curvature * centre_gradient) / determinant;
    const double centre_step =
        (slope_curvature * centre_gradient - cross_curvature * slope_gradient) / determinant;
    // A full step overshoots where the logistic saturates.
    const double damping = std::max({1.0, 4 * std::abs(slope_step), 2 * std::abs(centre_step)});
    slope = std::max(slope - slope_step / damping, 0.1);
    centre -= centre_step / damping;
  }
  const auto round_coefficient = [](double x) { return std::round(1000 * x) / 1000; };
  return {round_coefficient(slope),
          round_coefficient(
              std::min(centre - slope * origin, -slope * compute_feature(min_accepted_sum)))};
}

}  // namespace avrflow
