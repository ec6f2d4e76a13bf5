// Bulk Gaussian noise, several times faster than Random::draw_normal.
#pragma once

#include <span>

#include "nodes/math/random.hpp"

namespace avrflow {

/// Fills `samples`, in order, with draws from N(0, standard_deviation^2).
void draw_gaussian(Random& random, double standard_deviation, std::span<float> samples);

}  // namespace avrflow
