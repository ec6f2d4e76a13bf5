// Log energies in bands of a short-time Fourier transform.
#pragma once

#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {

class BandEnergies {
 public:
  BandEnergies() = default;
  /// Up to `count` log-spaced bands over a Hann window of at least 4 samples, every `hop` samples.
  BandEnergies(Index window, Index hop, int count);

  int get_band_count() const { return static_cast<int>(plan_.edges.size()) - 1; }
  /// The input context of frame j, in samples around j * hop.
  Index get_context_before() const { return std::ssize(plan_.hann) / 2; }
  Index get_context_after() const { return std::ssize(plan_.hann) - 1 - get_context_before(); }
  /// Multiply-adds for each frame of each channel, roughly.
  double estimate_multiply_adds() const;

  /// Band b of channel c is output channel c * get_band_count() + b. A frame is missing if its
  /// centre is, or if its window is constant: no finite log energy would scale with the input.
  void compute_energies(SignalView in, SignalSpan out);

  struct TransformPlan {
    Index hop = 1;
    Index point_count = 0;       ///< Complex FFT size: half the window, padded to a power of two.
    std::vector<float> hann;     ///< Scaled to sum 1.
    std::vector<float> cosines;  ///< cos(pi k / point_count), for k in [0, point_count].
    std::vector<float> sines;
    std::vector<Index> bit_reversed_indices;  ///< The FFT's input permutation.
    std::vector<Index> edges;  ///< Band b has the bins from edges[b] up to edges[b + 1].
  };

 private:
  TransformPlan plan_;
  GapFiller gap_filler_;
  std::vector<float> scratch_;
};

}  // namespace avrflow
