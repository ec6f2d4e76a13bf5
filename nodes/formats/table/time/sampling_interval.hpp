// Estimates the sampling interval from a time column.
#pragma once

#include <span>
#include <vector>

#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {

inline bool is_valid_rate(double hertz) { return hertz >= 1e-9 && hertz <= 1e15; }

/// The value within relative `tolerance` of `number` that has, or whose inverse has, fewest digits.
double round_to_fewest_digits(double number, double tolerance);

/// The estimated sampling interval of a time column, in the column's unit.
struct SamplingInterval {
  double step = 1;            ///< The mean time between samples.
  double relative_error = 0;  ///< The relative uncertainty of `step`.
  double jitter = 0;          ///< Peak-to-peak deviation from a uniform grid, in steps.
  double max_step = 1.5;      ///< A longer step is a jump.
  bool is_uniform = true;     ///< Every step is close to an integer multiple of `step`.
};

/// Returns nullopt if `times` do not increase. A missing time is NaN, e.g. if only the first row of
/// each packet has a timestamp.
std::optional<SamplingInterval> estimate_sampling_interval(std::span<const double> times);

/// Estimates the interval, assuming that rows were timestamped on arrival, in bursts separated by
/// pauses. Returns nullopt unless there are several bursts.
std::optional<SamplingInterval> measure_bursts(std::span<const double> times);

}  // namespace avrflow
