#include "nodes/math/network/kernels/convolution.hpp"

#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {

// A pitch of an odd number of cache lines maps the rows to different cache sets.
AlignedRows::AlignedRows(Index row_count, Index frame_count)
    : pitch_(round_to_cache_lines(frame_count + kernels::overrun_float_count) | floats_per_line),
      lines_(row_count * pitch_ / floats_per_line) {}

Convolution::Convolution(const Network& network, std::size_t layer_index)
    : layer(network.get_layers()[layer_index]),
      input_count(network.get_input_count(layer_index)),
      kernel_offset(network.get_kernel_offset(layer_index)),
      bias_offset_(network.get_bias_offset(layer_index)),
      context_before_(Index{layer.dilation} * layer.get_taps_behind()),
      is_deinterleaved_(layer_index == 0 || layer.stride > 1) {
  filter_.tap_offsets.resize(Index{input_count} * layer.kernel);
  filter_.weights.resize(bias_offset_ - kernel_offset + layer.channels);
}

void Convolution::reserve_frames(Index frame_count, Index pitch) {
  if (is_deinterleaved_) {
    phases_ =
        AlignedRows(Index{input_count} * layer.stride, frame_count + get_tap_span() / layer.stride);
    pitch = phases_.get_pitch();
  }
  for (Index t = 0; t < std::ssize(filter_.tap_offsets); ++t) {
    const Index shift = t % layer.kernel * layer.dilation;
    const Index row = t / layer.kernel * layer.stride + shift % layer.stride;
    filter_.tap_offsets[t] = row * pitch + shift / layer.stride;
  }
}

void Convolution::set_weights(std::span<const float> weights) {
  std::copy_n(&weights[kernel_offset], filter_.weights.size(), filter_.weights.begin());
}

// Gaps are rare. Without one, the gap input's taps are skipped and only the search takes time.
void Convolution::mark_gaps(const SignalView& in, const SignalSpan& phases) {
  Range gap = find_next_all_missing_range(in, in.range.begin);
  filter_.skipped_tap_count = gap.empty() ? layer.kernel : 0;
  if (gap.empty()) return;
  const SignalSpan gap_indicator{phases[in.channels * layer.stride].data(),
                                 phases.pitch,
                                 layer.stride,
                                 {0, (in.range.size() + layer.stride - 1) / layer.stride}};
  fill_signal(gap_indicator, 0);
  for (; !gap.empty(); gap = find_next_all_missing_range(in, gap.end))
    for (int p = 0; p < layer.stride; ++p) {
      const auto get_column = [&](Index frame) {
        return (frame - in.range.begin - p + layer.stride - 1) / layer.stride;
      };
      std::fill(gap_indicator.at(p, get_column(gap.begin)),
                gap_indicator.at(p, get_column(gap.end)), 1.0F);
    }
}

void Convolution::compute_output(const SignalView& in, const SignalSpan& out) {
  SignalView source = in.slice_frames(get_input_range(out.range));
  if (is_deinterleaved_) {
    const SignalSpan phases = phases_.get_span(input_count * layer.stride, source.range);
    kernels::deinterleave_phases(source, layer.stride, phases);
    if (input_count > in.channels) mark_gaps(source, phases);
    source = phases;
  }
  source_ = source.data;
  if (layer.residual) residual_ = source.slice_frames(out.range);
  out_ = out;
  kernels::convolve_rows(filter_, source_, layer.activation, residual_, out);
}

void Convolution::accumulate_gradient(const SignalSpan& output_gradient,
                                      const SignalSpan& preactivation_gradient,
                                      std::span<float> gradient) const {
  kernels::backpropagate_activation(layer.activation, out_, residual_, output_gradient,
                                    preactivation_gradient, get_tap_span() / layer.stride,
                                    &gradient[bias_offset_]);
  kernels::accumulate_weight_gradient(filter_, source_, preactivation_gradient,
                                      &gradient[kernel_offset]);
}

}  // namespace avrflow
