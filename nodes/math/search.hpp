// Derivative-free minimisation, for objectives such as an error count.
#pragma once

#include <functional>
#include <limits>
#include <vector>

namespace avrflow {

struct SearchAxis {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool is_integer = false;
};

using Point = std::vector<double>;

/// Steps are multiplicative, so axis units do not matter, and are rounded to 4 significant digits.
/// `objective` is called at most once per point, and is infinite where it is undefined. Returns a
/// local minimum, which is `start` unless a point with a lower value is found.
Point minimise_objective(const std::function<double(const Point&)>& objective,
                         const std::vector<SearchAxis>& axes, Point start);

}  // namespace avrflow
