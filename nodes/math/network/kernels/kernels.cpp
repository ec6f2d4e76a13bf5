#include "nodes/math/network/kernels/kernels.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include "nodes/math/dsp/gaps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/network/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "nodes/math/vectors-inl.hpp"

// A tile stays in registers only if every loop over it is unrolled.
#define AVRFLOW_UNROLL _Pragma("GCC unroll 32")

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not compiled for the vectors' target.
HWY_BEFORE_NAMESPACE();
namespace avrflow::kernels::HWY_NAMESPACE {
namespace {

using namespace avrflow::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, overrun_float_count>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr Index lanes = hn::MaxLanes(d);

/// Three quarters of the vector registers hold accumulators, and the rest hold operands.
constexpr int accumulator_count = HWY_ARCH_X86 && lanes < 16 ? 12 : 24;

/// Calls Kernel<size>::process_group on near-equal groups of up to `max_group_size` channels.
template <template <int> class Kernel, int max_group_size, int size = max_group_size, class... Args>
HWY_INLINE void process_channel_groups(int first, int end, const Args&... args) {
  for (; first < end &&
         end - first > (size - 1) * ((end - first + max_group_size - 1) / max_group_size);
       first += size)
    Kernel<size>::process_group(first, args...);
  if constexpr (size > 1)
    process_channel_groups<Kernel, max_group_size, size - 1>(first, end, args...);
}

/// Returns the row and column of a tile's accumulator `n`. The shorter dimension varies fastest, so
/// that only its operands stay in registers.
template <int row_count, int width>
constexpr std::pair<int, int> get_tile_position(int n) {
  return width > row_count ? std::pair(n % row_count, n / row_count)
                           : std::pair(n / width, n % width);
}

/// Applies tanh or the logistic to `width` vectors at a time, to overlap their dependency chains.
///
/// With t = exp(-x) = 2^n 2^f for integer n, the logistic is 1 / (1 + t), and tanh(x / 2) is (1 -
/// t) / (1 + t). 2^f is approximated by q(f) / q(-f) for a quadratic q, so both quotients share one
/// division. q is the best fit that is exact at f = 1/2, where n changes.
template <bool tanh, int width = 4>
void apply_sigmoid(float* row, const float* residual, Index frame_count, Index j = 0) {
  const hn::RebindToSigned<Floats> bits;
  const float input_limit = tanh ? 40 : 80;
  const Vector exponent_scale = hn::Set(d, (tanh ? -2.0F : -1.0F) * std::numbers::log2e_v<float>);
  const Vector rounding_bias =
      hn::Set(d, 0x1.8p23F);  // Adding it rounds, and leaves n in the low bits.
  const Vector linear_coefficient = hn::Set(d, 8.6801188F);
  for (; j + (width - 1) * lanes < frame_count; j += width * lanes) {
    Vector x[width];
    Vector shifted[width];
    AVRFLOW_UNROLL
    for (int v = 0; v < width; ++v) {
      x[v] = hn::Min(hn::Set(d, input_limit),
                     hn::Max(hn::Set(d, -input_limit), hn::LoadU(d, row + j + v * lanes)));
      shifted[v] = hn::MulAdd(x[v], exponent_scale, rounding_bias);
    }
    AVRFLOW_UNROLL
    for (int v = 0; v < width; ++v)
      x[v] = hn::MulAdd(x[v], exponent_scale, hn::Sub(rounding_bias, shifted[v]));
    AVRFLOW_UNROLL
    for (int v = 0; v < width; ++v) {
      const Vector even_terms = hn::MulAdd(x[v], x[v], hn::Set(d, 25.04572F));
      const Vector denominator = hn::NegMulAdd(x[v], linear_coefficient, even_terms);
      const Vector t = hn::BitCast(
          d, hn::Add(hn::BitCast(bits, hn::MulAdd(x[v], linear_coefficient, even_terms)),
                     hn::ShiftLeft<23>(hn::BitCast(bits, shifted[v]))));
      Vector y = hn::Div(tanh ? hn::Sub(denominator, t) : denominator, hn::Add(denominator, t));
      if (residual) y = hn::Add(y, hn::LoadU(d, residual + j + v * lanes));
      hn::StoreU(y, d, row + j + v * lanes);
    }
  }
  if constexpr (width > 1) apply_sigmoid<tanh, 1>(row, residual, frame_count, j);
}

/// Accumulates `row_count` channels by `width` vectors in registers, and broadcasts each weight.
template <int row_count>
struct ConvolutionKernel {
  template <int width = std::min(accumulator_count / row_count, 8)>
  HWY_NOINLINE static void process_group(int first, const Filter& filter, const float* in,
                                         float lower_bound, const SignalView& residual,
                                         const SignalSpan& out, Index j = 0) {
    const Index* const tap_offsets = filter.tap_offsets.data();
    const Index tap_count = std::ssize(filter.tap_offsets);
    const Index active_tap_count = tap_count - filter.skipped_tap_count;
    const float* const weights = filter.weights.data() + first * tap_count;
    const float* const bias = filter.weights.data() + out.channels * tap_count + first;
    const SignalView residual_input = residual;  // Copies, which the stores below cannot alias.
    const SignalSpan to = out;
    for (; j + (width - 1) * lanes < to.range.size(); j += width * lanes) {
      Vector sum[row_count * width];
      AVRFLOW_UNROLL
      for (int n = 0; n < row_count * width; ++n) sum[n] = hn::Set(d, bias[n / width]);
      const float* const start = in + j;
#pragma GCC unroll 4
      for (Index t = 0; t < active_tap_count; ++t) {
        const float* const x = start + tap_offsets[t];
        AVRFLOW_UNROLL
        for (int n = 0; n < row_count * width; ++n) {
          const auto [r, v] = get_tile_position<row_count, width>(n);
          Vector& s = sum[r * width + v];
          s = hn::MulAdd(hn::Set(d, weights[r * tap_count + t]), hn::LoadU(d, x + v * lanes), s);
        }
      }
      AVRFLOW_UNROLL
      for (int n = 0; n < row_count * width; ++n) {
        const Index row = first + n / width;
        const Index column = j + n % width * lanes;
        Vector y = hn::Max(hn::Set(d, lower_bound), sum[n]);
        if (residual_input.data)
          y = hn::Add(y, hn::LoadU(d, residual_input.data + row * residual_input.pitch + column));
        hn::StoreU(y, d, to.data + row * to.pitch + column);
      }
    }
    if constexpr (width > 1)
      if (j < to.range.size())
        process_group<(width + 1) / 2>(first, filter, in, lower_bound, residual, out, j);
  }
};

void convolve_rows(const Filter& filter, const float* in, Activation activation,
                   const SignalView& residual, const SignalSpan& out) {
  const bool is_sigmoid = activation == Activation::tanh || activation == Activation::logistic;
  const float lower_bound =
      activation == Activation::relu ? 0 : -std::numeric_limits<float>::infinity();
  static constexpr SignalView no_residual;
  process_channel_groups<ConvolutionKernel, std::min(accumulator_count / 2, 8)>(
      0, out.channels, filter, in, lower_bound, is_sigmoid ? no_residual : residual, out);
  for (int c = 0; c < out.channels; ++c) {
    float* const row = out[c].data();
    const float* const residual_input = residual.data ? residual[c].data() : nullptr;
    if (activation == Activation::tanh) apply_sigmoid<true>(row, residual_input, out.range.size());
    if (activation == Activation::logistic)
      apply_sigmoid<false>(row, residual_input, out.range.size());
    hn::StoreU(hn::Zero(d), d, row + out.range.size());
  }
}

/// Adds the lane sum of vectors[t] to to[t], for t < min(count, 4).
HWY_INLINE void add_totals(const Vector* vectors, Index count, float* to) {
  float totals[4];
  store_totals(d, vectors, totals);
  if (count >= 4)
    for (Index t = 0; t < 4; ++t) to[t] += totals[t];
  else
    for (Index t = 0; t < count; ++t) to[t] += totals[t];
}

/// Accumulates the dot products of `row_count` channels with three or four taps in registers.
template <int row_count>
struct CorrelationKernel {
  static constexpr int width = std::min(accumulator_count / row_count, 4);

  HWY_NOINLINE static void process_group(int first, const Filter& filter, const float* in,
                                         const SignalView& preactivation_gradient,
                                         float* gradient) {
    const std::span tap_offsets(filter.tap_offsets);
    const Index tap_count = std::ssize(tap_offsets) - filter.skipped_tap_count;
    const float* const gradient_rows = preactivation_gradient[first].data();
    const Index pitch = preactivation_gradient.pitch;
    const Index frame_count = preactivation_gradient.range.size();
    for (Index t = 0; t < tap_count; t += width) {
      const float* x[width];
      for (Index k = 0; k < width; ++k) x[k] = in + tap_offsets[std::min(t + k, tap_count - 1)];
      Vector sum[row_count * 4];
      AVRFLOW_UNROLL
      for (int n = 0; n < row_count * 4; ++n) sum[n] = hn::Zero(d);
      for (Index j = 0; j < frame_count; j += lanes) {
        AVRFLOW_UNROLL
        for (int n = 0; n < row_count * width; ++n) {
          const auto [r, k] = get_tile_position<row_count, width>(n);
          Vector& s = sum[r * 4 + k];
          s = hn::MulAdd(hn::LoadU(d, gradient_rows + r * pitch + j), hn::LoadU(d, x[k] + j), s);
        }
      }
      AVRFLOW_UNROLL
      for (int r = 0; r < row_count; ++r)
        add_totals(sum + r * 4, tap_count - t, gradient + (first + r) * tap_offsets.size() + t);
    }
  }
};

void accumulate_weight_gradient(const Filter& filter, const float* in,
                                const SignalView& preactivation_gradient, float* gradient) {
  process_channel_groups<CorrelationKernel, accumulator_count / 3>(
      0, preactivation_gradient.channels, filter, in, preactivation_gradient, gradient);
}

/// Returns the pre-activation gradient, given `output_gradient` and the activation's output `y`.
HWY_INLINE Vector apply_activation_derivative(Activation activation, Vector output_gradient,
                                              Vector y) {
  if (activation == Activation::relu)
    return hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), output_gradient);
  if (activation == Activation::tanh)
    return hn::Mul(output_gradient, hn::NegMulAdd(y, y, hn::Set(d, 1)));
  if (activation == Activation::logistic) return hn::Mul(output_gradient, hn::NegMulAdd(y, y, y));
  return output_gradient;
}

void backpropagate_activation(Activation activation, const SignalView& out,
                              const SignalView& residual, const SignalSpan& output_gradient,
                              const SignalSpan& preactivation_gradient, Index margin,
                              float* bias_gradient) {
  const Index frame_count = out.range.size();
  for (int c = 0; c < out.channels; ++c) {
    const float* const output_row = out[c].data();
    const float* const residual_input = residual.data ? residual[c].data() : nullptr;
    float* const from = output_gradient[c].data();
    float* const to = preactivation_gradient[c].data();
    for (Index j = frame_count; j <= frame_count + margin; j += lanes) {
      hn::StoreU(hn::Zero(d), d, from + j);
      hn::StoreU(hn::Zero(d), d, to + j);
    }
    Vector total = hn::Zero(d);
    Vector other_total = total;  // Two alternating accumulators hide the latency of addition.
    for (Index j = 0; j < frame_count; j += lanes) {
      Vector y = hn::LoadU(d, output_row + j);
      if (residual_input) y = hn::Sub(y, hn::LoadU(d, residual_input + j));
      const Vector gradient = apply_activation_derivative(activation, hn::LoadU(d, from + j), y);
      hn::StoreU(gradient, d, to + j);
      const Vector next = hn::Add(other_total, gradient);
      other_total = total;
      total = next;
    }
    bias_gradient[c] += hn::GetLane(hn::SumOfLanes(d, hn::Add(total, other_total)));
  }
}

HWY_INLINE void store_zero_filled(Vector x, float* to) {
  hn::StoreU(zero_missing_lanes(d, x), d, to);
}

#if HWY_TARGET != HWY_SCALAR
/// A vector whose blocks of four lanes lie `step` apart in memory.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag full_tag, const float* from, Index step) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(full_tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(full_tag, load_blocks(half, from + hn::MaxLanes(half) / 4 * step, step),
                       load_blocks(half, from, step));
  }
}

/// Deinterleaves one vector of each of up to four adjacent phases. The loads position the four-lane
/// blocks, so only fast in-block shuffles remain.
HWY_INLINE void transpose_phases(const float* from, Index stride, int phase_count, float* to,
                                 Index pitch) {
  Vector x[4];
  AVRFLOW_UNROLL
  for (int i = 0; i < 4; ++i) x[i] = load_blocks(d, from + i * stride, 4 * stride);
  const Vector low[2] = {hn::InterleaveLower(d, x[0], x[2]), hn::InterleaveLower(d, x[1], x[3])};
  const Vector high[2] = {hn::InterleaveUpper(d, x[0], x[2]), hn::InterleaveUpper(d, x[1], x[3])};
  store_zero_filled(hn::InterleaveLower(d, low[0], low[1]), to);
  if (phase_count > 1) store_zero_filled(hn::InterleaveUpper(d, low[0], low[1]), to + pitch);
  if (phase_count > 2) store_zero_filled(hn::InterleaveLower(d, high[0], high[1]), to + 2 * pitch);
  if (phase_count > 3) store_zero_filled(hn::InterleaveUpper(d, high[0], high[1]), to + 3 * pitch);
}
#endif

/// Deinterleaves the full vectors of `row`. Returns the frame count written to each phase.
Index deinterleave_vectors(std::span<const float> row, int stride, float* to,
                           [[maybe_unused]] Index pitch) {
  const float* const from = row.data();
  const Index frame_count = std::ssize(row) / (stride * lanes) * lanes;
  if (stride == 1) {
    for (Index q = 0; q < frame_count; q += lanes)
      store_zero_filled(hn::LoadU(d, from + q), to + q);
    return frame_count;
  }
#if HWY_TARGET != HWY_SCALAR
  for (Index q = 0; stride == 2 && q < frame_count; q += lanes) {
    const Vector first = hn::LoadU(d, from + 2 * q);
    const Vector second = hn::LoadU(d, from + 2 * q + lanes);
    store_zero_filled(hn::ConcatEven(d, second, first), to + q);
    store_zero_filled(hn::ConcatOdd(d, second, first), to + pitch + q);
  }
  for (int p = 0; stride > 2 && p < stride; p += 4)
    for (Index q = 0; q < frame_count; q += lanes)
      transpose_phases(from + q * stride + p, stride, stride - p, to + p * pitch + q, pitch);
  return frame_count;
#else
  return 0;
#endif
}

void deinterleave_phases(const SignalView& in, int stride, const SignalSpan& phases) {
  for (int c = 0; c < in.channels; ++c) {
    const std::span<const float> row = in[c];
    const Index vectorised_count =
        deinterleave_vectors(row, stride, phases[c * stride].data(), phases.pitch);
    for (int p = 0; p < stride; ++p) {
      float* to = phases[c * stride + p].data() + vectorised_count;
      for (Index j = vectorised_count * stride + p; j < std::ssize(row); j += stride)
        *to++ = std::isnan(row[j]) ? 0 : row[j];
      hn::StoreU(hn::Zero(d), d, to);
    }
  }
}

void interleave_phases(const SignalView& phases, int stride, const SignalSpan& out) {
  const Index frame_count = out.range.size();
  const Index pitch = phases.pitch;
  for (int c = 0; c < out.channels; ++c) {
    const float* const from = phases[c * stride].data();
    float* const to = out[c].data();
    Index q = 0;
    for (; stride == 2 && q * 2 + lanes <= frame_count; q += lanes)
      hn::StoreInterleaved2(hn::LoadU(d, from + q), hn::LoadU(d, from + pitch + q), d, to + q * 2);
    for (; stride == 4 && q * 4 + 3 * lanes <= frame_count; q += lanes)
      hn::StoreInterleaved4(hn::LoadU(d, from + q), hn::LoadU(d, from + pitch + q),
                            hn::LoadU(d, from + 2 * pitch + q), hn::LoadU(d, from + 3 * pitch + q),
                            d, to + q * 4);
    for (int p = 0; p < stride; ++p)
      for (Index k = q; k * stride + p < frame_count; ++k) to[k * stride + p] = from[p * pitch + k];
  }
}

void copy_masked_frames(const SignalView& from, const SignalView& in, Index stride,
                        const SignalSpan& out) {
  // A loop, since memcpy is much slower when the destination is not in the inner caches.
  const Index frame_count = out.range.size();
  for (int o = 0; o < out.channels; ++o) {
    const float* const source = from.at(o, out.range.begin);
    float* const to = out[o].data();
    Index j = 0;
    for (; j + lanes <= frame_count; j += lanes) hn::StoreU(hn::LoadU(d, source + j), d, to + j);
    std::copy(source + j, source + frame_count, to + j);
  }
  // Gaps are rare, so channel 0 is scanned for NaN before any frame is checked individually.
  const float* const first = in.at(0, out.range.begin * stride);
  auto present_mask = hn::FirstN(d, lanes);
  for (Index j = 0; j <= (frame_count - 1) * stride; j += std::max(lanes, stride)) {
    const Vector x = hn::LoadU(d, first + j);
    present_mask = hn::And(present_mask, hn::Eq(x, x));
  }
  if (hn::AllTrue(d, present_mask)) return;
  visit_all_missing_frames(in, out.range, stride, [&](Index j) {
    fill_signal(out.slice_frames({j, j + 1}), missing);
  });
}

}  // namespace
}  // namespace avrflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace avrflow::kernels {

HWY_EXPORT(convolve_rows);
HWY_EXPORT(accumulate_weight_gradient);
HWY_EXPORT(backpropagate_activation);
HWY_EXPORT(deinterleave_phases);
HWY_EXPORT(interleave_phases);
HWY_EXPORT(copy_masked_frames);

void convolve_rows(const Filter& filter, const float* in, Activation activation,
                   const SignalView& residual, const SignalSpan& out) {
  HWY_DYNAMIC_DISPATCH(convolve_rows)(filter, in, activation, residual, out);
}

void accumulate_weight_gradient(const Filter& filter, const float* in,
                                const SignalView& preactivation_gradient, float* gradient) {
  HWY_DYNAMIC_DISPATCH(accumulate_weight_gradient)(filter, in, preactivation_gradient, gradient);
}

void backpropagate_activation(Activation activation, const SignalView& out,
                              const SignalView& residual, const SignalSpan& output_gradient,
                              const SignalSpan& preactivation_gradient, Index margin,
                              float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(backpropagate_activation)
  (activation, out, residual, output_gradient, preactivation_gradient, margin, bias_gradient);
}

void deinterleave_phases(const SignalView& in, int stride, const SignalSpan& phases) {
  HWY_DYNAMIC_DISPATCH(deinterleave_phases)(in, stride, phases);
}

void interleave_phases(const SignalView& phases, int stride, const SignalSpan& out) {
  HWY_DYNAMIC_DISPATCH(interleave_phases)(phases, stride, out);
}

void copy_masked_frames(const SignalView& from, const SignalView& in, Index stride,
                        const SignalSpan& out) {
  HWY_DYNAMIC_DISPATCH(copy_masked_frames)(from, in, stride, out);
}

}  // namespace avrflow::kernels
#endif
