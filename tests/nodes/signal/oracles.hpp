// Reference functions for the tests of the signal nodes.
#pragma once

#include <complex>
#include <numbers>

#include "tests/run_yaml.hpp"

namespace avrflow::testing {

using std::numbers::pi;

/// The maximum absolute difference; infinite if the lengths or the NaN positions differ.
template <class Expected = std::vector<double>>
double compute_max_error(const Samples& actual, const Expected& expected) {
  constexpr double infinite = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return infinite;
  double max_error = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) != std::isnan(expected[i])) return infinite;
    if (!std::isnan(actual[i]))
      max_error = std::max(max_error, std::abs(double{actual[i]} - expected[i]));
  }
  return max_error;
}

/// Returns x[i] or, if it is missing or out of range, the nearest present sample towards `centre`.
inline double get_held_sample(const Samples& x, Index i, Index centre) {
  while (i != centre && (i < 0 || i >= std::ssize(x) || std::isnan(x[i]))) i += i < centre ? 1 : -1;
  return x[i];
}

/// A cosine with a frequency of `cycles` per sample.
inline Samples create_tone(Index size, double cycles) {
  Samples samples(size);
  for (Index i = 0; i < size; ++i) samples[i] = static_cast<float>(std::cos(2 * pi * cycles * i));
  return samples;
}

/// The amplitude and phase of the tone in `range`, which must span an integer number of periods.
inline std::complex<double> compute_phasor(const Samples& x, double cycles, Range range) {
  std::complex<double> sum;
  for (Index i = range.begin; i < range.end; ++i)
    sum += double{x.at(i)} * std::polar(2.0, -2 * pi * cycles * i);
  return sum / static_cast<double>(range.size());
}

inline Samples slice_samples(const Samples& x, Range range) {
  return {x.begin() + range.begin, x.begin() + range.end};
}

}  // namespace avrflow::testing
