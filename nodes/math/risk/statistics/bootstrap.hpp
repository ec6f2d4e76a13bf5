// Confidence intervals from resampling the units of a data set, such as its recordings.
#pragma once

#include "nodes/math/risk/risk.hpp"

namespace avrflow {

inline constexpr double confidence_level = 0.9;

/// These return the two bounds. They need at least 2 units and 1 label.
std::vector<double> estimate_f1_interval(std::span<const Counts> units);
std::vector<double> estimate_avr_interval(std::span<const Counts> units, const Costs& costs);

}  // namespace avrflow
