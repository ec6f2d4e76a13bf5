// The network's inner loops, dispatched at run time to the processor's SIMD instruction set.
//
// Vector lanes are consecutive frames. A final partial vector is computed like a full one, so
// results are bit-identical at any position in a block. Kernels therefore read, and unless noted
// write, up to `overrun_float_count` floats past the end of each channel.
#pragma once

#include "nodes/contract/signal.hpp"
#include "nodes/math/network/network.hpp"

namespace avrflow::kernels {

/// The lane count of the widest vector.
inline constexpr Index overrun_float_count = 16;

/// Weighted sums of shifted rows. `tap_offsets` encodes channel, dilation and stride.
struct Filter {
  std::vector<Index> tap_offsets;  ///< Relative to the input's first sample.
  std::vector<float> weights;      ///< w[o][tap], then bias[o], as in a Network.
  Index skipped_tap_count = 0;     ///< Trailing taps whose input is all zeros.
};

/// out[o][j] = f(bias[o] + sum over t of w[o][t] in[tap_offsets[t] + j]) + residual[o][j], followed
/// by zeros. The residual is omitted if `residual.data` is null.
void convolve_rows(const Filter& filter, const float* in, Activation activation,
                   const SignalView& residual, const SignalSpan& out);

/// gradient[o][t] += sum over j of preactivation_gradient[o][j] in[tap_offsets[t] + j].
/// `preactivation_gradient` must be followed by zeros.
void accumulate_weight_gradient(const Filter& filter, const float* in,
                                const SignalView& preactivation_gradient, float* gradient);

/// Converts `output_gradient` to `preactivation_gradient`, and adds each channel's sum to
/// `bias_gradient`. Pads both gradients with `margin` zeros, plus the overrun.
void backpropagate_activation(Activation activation, const SignalView& out,
                              const SignalView& residual, const SignalSpan& output_gradient,
                              const SignalSpan& preactivation_gradient, Index margin,
                              float* bias_gradient);

/// phases[c stride + p][q] = in[c][q stride + p], with 0 for missing samples, followed by zeros.
void deinterleave_phases(const SignalView& in, int stride, const SignalSpan& phases);

/// The inverse of `deinterleave_phases`.
void interleave_phases(const SignalView& phases, int stride, const SignalSpan& out);

/// out[o][j] = from[o][j], or missing if in[c][j stride] is for all c. Writes no overrun.
void copy_masked_frames(const SignalView& from, const SignalView& in, Index stride,
                        const SignalSpan& out);

}  // namespace avrflow::kernels
