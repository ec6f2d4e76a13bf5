// Eigen views of sample spans. A separate header, because Eigen is slow to compile.
#pragma once

#include <Eigen/Core>

#include "nodes/contract/signal.hpp"

namespace avrflow {

inline Eigen::Map<Eigen::ArrayXf> view_eigen_array(std::span<float> samples) {
  return {samples.data(), std::ssize(samples)};
}

inline Eigen::Map<const Eigen::ArrayXf> view_eigen_array(std::span<const float> samples) {
  return {samples.data(), std::ssize(samples)};
}

/// The mean of the values that are not missing; 0 if there are none.
template <class Derived>
Derived::Scalar compute_present_mean(const Eigen::ArrayBase<Derived>& x) {
  if (const auto mean = x.mean(); !std::isnan(mean)) return mean;
  return x.isNaN().select(0, x).sum() /
         static_cast<Derived::Scalar>(std::max<Index>(x.size() - x.isNaN().count(), 1));
}

}  // namespace avrflow
