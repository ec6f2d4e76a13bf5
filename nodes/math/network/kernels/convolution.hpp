// One network layer in the kernels' data layout, used by both inference and training.
#pragma once

#include <array>

#include "nodes/math/network/kernels/kernels.hpp"

namespace avrflow {

/// A zero-initialised buffer for the kernels. Rows are aligned to cache lines, and padded by
/// kernels::overrun_float_count.
class AlignedRows {
 public:
  AlignedRows() = default;
  AlignedRows(Index row_count, Index frame_count);

  Index get_pitch() const { return pitch_; }
  /// Returns the first `channel_count` rows, with frame `frames.begin` at `column`.
  SignalSpan get_span(int channel_count, Range frames, Index column = 0) {
    return {reinterpret_cast<float*>(lines_.data()) + column, pitch_, channel_count, frames};
  }
  /// Rounds `frame_count` up to a multiple of `floats_per_line`.
  static Index round_to_cache_lines(Index frame_count) {
    return (frame_count + floats_per_line - 1) / floats_per_line * floats_per_line;
  }

 private:
  static constexpr Index floats_per_line = 16;
  struct alignas(floats_per_line * sizeof(float)) CacheLine {
    std::array<float, floats_per_line> samples;
  };

  Index pitch_ = 0;
  std::vector<CacheLine> lines_;
};

/// Strided input is deinterleaved into one row per phase, so every tap reads contiguous samples.
/// The first layer's input is always deinterleaved, which replaces missing samples with 0.
class Convolution {
 public:
  Convolution(const Network& network, std::size_t layer_index);

  /// Allocates for `frame_count` frames per call. `pitch` is the input pitch, unless deinterleaved.
  void reserve_frames(Index frame_count, Index pitch);
  /// Copies this layer's part of the network's `weights`.
  void set_weights(std::span<const float> weights);
  /// `in` must cover get_input_range(out.range), and `out` must be padded for the kernels' overrun.
  void compute_output(const SignalView& in, const SignalSpan& out);
  /// Converts `output_gradient` of the last compute_output to `preactivation_gradient`, and adds to
  /// `gradient`. Pads the first two with get_tap_span() / stride zeros.
  void accumulate_gradient(const SignalSpan& output_gradient,
                           const SignalSpan& preactivation_gradient,
                           std::span<float> gradient) const;

  Range get_input_range(Range frames) const {
    return {frames.begin * layer.stride - context_before_,
            (frames.end - 1) * layer.stride - context_before_ + get_tap_span() + 1};
  }
  /// Input frames from the first tap to the last.
  Index get_tap_span() const { return Index{layer.dilation} * (layer.kernel - 1); }

  Layer layer;
  int input_count;
  Index kernel_offset;

 private:
  void mark_gaps(const SignalView& in, const SignalSpan& phases);

  Index bias_offset_;
  Index context_before_;
  bool is_deinterleaved_;
  AlignedRows phases_;
  kernels::Filter filter_;
  // Saved by the last compute_output.
  const float* source_ = nullptr;
  SignalView residual_;
  SignalView out_;
};

}  // namespace avrflow
