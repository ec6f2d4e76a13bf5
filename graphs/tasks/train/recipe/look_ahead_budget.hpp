// Allocates the permitted look-ahead, in samples, in the order of the requests.
#pragma once

#include <algorithm>
#include <cmath>

namespace avrflow {

class LookAheadBudget {
 public:
  explicit LookAheadBudget(double total) : remaining_(total) {}

  /// Allocates up to `requested_count` units of `unit_length` samples from `fraction` of the
  /// remaining budget. Returns the number of units.
  int allocate_samples(double requested_count, double unit_length, double fraction = 1) {
    const double count = std::clamp(std::floor(remaining_ * fraction / unit_length), 0.0,
                                    std::floor(requested_count));
    remaining_ -= count * unit_length;
    return static_cast<int>(count);
  }

 private:
  double remaining_;
};

}  // namespace avrflow
