// Band-limited interpolation: a polyphase, Kaiser-windowed sinc.
#pragma once

#include "nodes/contract/signal.hpp"

namespace avrflow {

/// Returns a fraction within a relative error of 1e-9 of `value`, exact for rates with few
/// decimals. `value` must be between 2^-16 and 2^20.
Ratio find_nearest_ratio(double value);

class Resampler {
 public:
  Resampler() = default;
  /// Output j is the input at position j * hop. The kernel spans `half_width` samples of the slower
  /// rate on each side, and has gain 0.5 at `cutoff` times that rate's Nyquist frequency. Throws if
  /// the kernel length exceeds limits::window.
  explicit Resampler(Ratio hop, Index half_width = 4, double cutoff = 1);

  /// The input context of output j, in frames around floor(j * hop).
  Index get_context_before() const { return table_.tap_count - 1 - get_context_after(); }
  Index get_context_after() const { return table_.after; }

  /// `in` must cover `out.range` plus the context. A constant input is reproduced exactly. Output j
  /// is missing if frame floor(j * hop) is; other missing samples are replaced with the nearest
  /// present value towards that frame.
  void resample_signal(SignalView in, SignalSpan out);

  /// Row p holds the weights for the frame offset p / phase_count, for 0 <= p <= phase_count.
  struct PolyphaseTable {
    Ratio hop;
    Index phase_count = 1;
    Index tap_count = 1;
    Index after = 0;
    std::vector<float> weights;
  };

  /// The offsets of an output's first tap: in the input of its chunk, and in the weights.
  struct Source {
    int sample_offset;
    int weight_offset;
  };

 private:
  /// Sets `sources_` for the chunk of outputs that starts at `chunk_begin`.
  void locate_sources(Index chunk_begin);
  void resample_chunk(const float* x, const Source* sources, std::span<float> y);

  std::vector<Source> sources_;
  Index first_remainder_ = -1;  ///< Of the position that `sources_` starts at.
  PolyphaseTable table_;
  std::vector<float> filled_taps_;
  Signal phases_;  ///< The deinterleaved input of a chunk, for a small integer hop.
};

}  // namespace avrflow
