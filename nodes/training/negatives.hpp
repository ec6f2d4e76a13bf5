// Signal without events, made from signal with events.
#pragma once

#include <unsupported/Eigen/FFT>
#include "nodes/contract/signal.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

/// An amplitude spectrum: |signal's|^exponent * f^-slope / sqrt(1 + (f / corner)^(2 order)).
struct NoiseColour {
  double exponent = 1;
  double slope = 0;
  double corner = INFINITY;  ///< As a fraction of the Nyquist frequency.
  double order = 1;

  /// From the signal's own spectrum to white, pink or brown noise, with or without a low-pass
  /// filter.
  static NoiseColour draw(Random& random);
};

/// Holds the buffers for at most `max_length` samples, so that no call allocates.
class NegativeGenerator {
 public:
  explicit NegativeGenerator(Index max_length);

  /// Replaces `samples` by Gaussian noise with mean 0 and variance 1.
  void replace_with_surrogate(std::span<float> samples, const NoiseColour& colour, Random random);
  /// Replaces `samples` by the line between its ends, plus noise at the level of its own quiet
  /// parts.
  void replace_with_line(std::span<float> samples, Random random);

 private:
  Eigen::FFT<float> fft_{{}, Eigen::FFT<float>::HalfSpectrum};
  std::vector<float> buffer_;
  std::vector<std::complex<float>> spectrum_;
};

}  // namespace avrflow
