#include "nodes/math/network/backprop.hpp"

#include <utility>
#include "nodes/math/network/kernels/rows.hpp"

namespace avrflow {

namespace {

/// Calls visit(phase, first_tap_index, k) for each tap k of a layer. In the transposed filter of
/// `phase`, the taps from `first_tap_index` on read the output channels in order.
template <class Visit>
void visit_transposed_taps(const Layer& layer, Visit visit) {
  const Index period = layer.stride / std::gcd(layer.stride, layer.dilation);
  for (Index k = 0; k < layer.kernel; ++k)
    visit(k * layer.dilation % layer.stride, k / period * layer.channels, k);
}

}  // namespace

Backprop::Backprop(const Network& network)
    : network_(network),
      stages_(create_stages(network)),
      ranges_(stages_.size()),
      transposed_filters_(network.get_layers().size()),
      gradient_buffers_(stages_.size(), -1) {
  for (const NetworkStage& stage : stages_)
    if (const auto& convolution = stage.convolution)
      margin_ = std::max(margin_, AlignedRows::round_to_cache_lines(
                                      convolution->get_tap_span() / convolution->layer.stride + 1));
  // The gradient at the network's input is not needed.
  for (std::size_t i = 1; i < transposed_filters_.size(); ++i) {
    const Layer& layer = network.get_layers()[i];
    std::vector<kernels::Filter>& filters = transposed_filters_[i];
    filters.resize(layer.stride);
    visit_transposed_taps(layer, [&](Index phase, Index first_tap_index, Index /*k*/) {
      filters[phase].tap_offsets.resize(first_tap_index + layer.channels);
    });
    for (kernels::Filter& filter : filters)
      filter.weights.resize((filter.tap_offsets.size() + 1) * network.get_input_count(i));
  }
  stages_.back().convolution->layer.activation = Activation::linear;
}

void Backprop::set_weights(std::span<const float> weights) {
  for (NetworkStage& stage : stages_)
    if (stage.convolution) stage.convolution->set_weights(weights);
  for (std::size_t l = 1; l < transposed_filters_.size(); ++l) {
    const Layer& layer = network_.get_layers()[l];
    const Index input_count = network_.get_input_count(l);
    const Index filter_size = input_count * layer.kernel;
    visit_transposed_taps(layer, [&](Index phase, Index first_tap_index, Index k) {
      kernels::Filter& filter = transposed_filters_[l][phase];
      for (Index i = 0; i < input_count; ++i) {
        const float* const from = &weights[network_.get_kernel_offset(l) + i * layer.kernel + k];
        float* const to = &filter.weights[i * std::ssize(filter.tap_offsets) + first_tap_index];
        for (Index o = 0, count = layer.channels; o < count; ++o) to[o] = from[o * filter_size];
      }
    });
  }
}

void Backprop::reserve_frames(Index frame_count) {
  reserved_frame_count_ = frame_count;
  // A longer range covers every alignment of `frame_count` frames with the period.
  network_.compute_required_ranges({0, frame_count + network_.get_period() - 1}, ranges_);
  Index phase_row_count = 0;
  Index phase_frame_count = 0;
  Index max_frame_count = 0;
  int max_channel_count = 0;
  for (std::size_t i = network_.get_group_count(); i < stages_.size(); ++i) {
    reserve_stage(network_, stages_, i, ranges_[i].size());
    max_frame_count = std::max(max_frame_count, ranges_[i].size());
    max_channel_count = std::max(max_channel_count, network_.get_operations()[i].channel_count);
    const auto& convolution = stages_[i].convolution;
    if (!convolution || transposed_filters_[network_.get_operations()[i].layer].size() < 2)
      continue;
    const Index stride = convolution->layer.stride;
    phase_row_count = std::max(phase_row_count, convolution->input_count * stride);
    phase_frame_count =
        std::max(phase_frame_count, ranges_[i].size() + convolution->get_tap_span() / stride);
  }
  // Buffer 0 holds the pre-activation gradient of a residual layer.
  buffers_.assign(1, AlignedRows(max_channel_count, margin_ + max_frame_count + margin_));
  unused_buffers_.clear();
  phase_gradient_ = AlignedRows(phase_row_count, phase_frame_count);
  for (std::size_t l = 1; l < transposed_filters_.size(); ++l) {
    const Layer& layer = network_.get_layers()[l];
    visit_transposed_taps(layer, [&](Index phase, Index first_tap_index, Index k) {
      for (Index o = 0; o < layer.channels; ++o)
        transposed_filters_[l][phase].tap_offsets[first_tap_index + o] =
            o * buffers_[0].get_pitch() - k * layer.dilation / layer.stride;
    });
  }
}

SignalView Backprop::compute_logits(SignalView in, Range frames) {
  ranges_.back() = frames;
  if (frames.empty()) return {nullptr, 0, network_.get_output_count(), frames};
  if (frames.size() > reserved_frame_count_) reserve_frames(frames.size());
  network_.compute_required_ranges(frames, ranges_);
  set_input_stages(network_, stages_, in);
  for (std::size_t i = network_.get_group_count(); i < stages_.size(); ++i) {
    const SignalSpan out =
        stages_[i].rows.get_span(network_.get_operations()[i].channel_count, ranges_[i]);
    compute_stage(network_, stages_, i, out);
    stages_[i].output = out;
  }
  return stages_.back().output;
}

int Backprop::acquire_buffer() {
  if (unused_buffers_.empty()) {
    unused_buffers_.push_back(static_cast<int>(buffers_.size()));
    buffers_.push_back(buffers_[0]);
  }
  const int buffer = unused_buffers_.back();
  unused_buffers_.pop_back();
  return buffer;
}

SignalSpan Backprop::get_gradient_span(int buffer, std::size_t stage_index, Range frames) {
  return buffers_[buffer].get_span(network_.get_operations()[stage_index].channel_count, frames,
                                   margin_);
}

void Backprop::contribute_gradient(std::size_t index, std::size_t port, const auto& compute) {
  const Operation& operation = network_.get_operations()[index];
  const int operand = operation.operands[port];
  const Range frames = network_.get_operand_range(operation, port, ranges_[index]);
  const int buffer = acquire_buffer();
  const SignalSpan contribution = get_gradient_span(buffer, operand, frames);
  compute(contribution);
  int& total_buffer = gradient_buffers_[operand];
  if (total_buffer < 0 && frames == ranges_[operand]) {
    total_buffer = buffer;
    return;
  }
  if (total_buffer < 0) {
    total_buffer = acquire_buffer();
    fill_signal(get_gradient_span(total_buffer, operand, ranges_[operand]), 0);
  }
  rows::add_frames(contribution, get_gradient_span(total_buffer, operand, ranges_[operand]));
  unused_buffers_.push_back(buffer);
}

void Backprop::compute_input_gradient(std::size_t index, SignalView output_gradient,
                                      SignalView preactivation_gradient,
                                      SignalSpan input_gradient) {
  const Convolution& convolution = *stages_[index].convolution;
  const Layer& layer = convolution.layer;
  const auto& filters = transposed_filters_[network_.get_operations()[index].layer];
  if (layer.stride == 1) {
    const SignalView residual =
        layer.residual ? output_gradient.slice_frames(input_gradient.range) : SignalView{};
    kernels::convolve_rows(filters[0], preactivation_gradient.data, Activation::linear, residual,
                           input_gradient);
    return;
  }
  const Range frames{0, ranges_[index].size() + convolution.get_tap_span() / layer.stride};
  const SignalSpan phases =
      phase_gradient_.get_span(input_gradient.channels * layer.stride, frames);
  for (int p = 0; p < layer.stride; ++p)
    kernels::convolve_rows(
        filters[p], preactivation_gradient.data, Activation::linear, {},
        {phases[p].data(), phases.pitch * layer.stride, input_gradient.channels, frames});
  kernels::interleave_phases(phases, layer.stride, input_gradient);
}

void Backprop::backpropagate_convolution(std::size_t index, SignalSpan output_gradient,
                                         std::span<float> gradient) {
  const Convolution& convolution = *stages_[index].convolution;
  // Only a residual layer reuses its output gradient; the others overwrite it in place.
  const SignalSpan preactivation_gradient =
      convolution.layer.residual ? get_gradient_span(0, index, ranges_[index]) : output_gradient;
  convolution.accumulate_gradient(output_gradient, preactivation_gradient, gradient);
  if (network_.get_operations()[index].layer == 0) return;
  contribute_gradient(index, 0, [&](SignalSpan input_gradient) {
    compute_input_gradient(index, output_gradient, preactivation_gradient, input_gradient);
  });
}

void Backprop::accumulate_gradient(SignalView logit_gradient, std::span<float> gradient) {
  if (ranges_.back().empty()) return;
  gradient_buffers_.back() = acquire_buffer();
  copy_frames(logit_gradient.renumber_frames(ranges_.back().begin),
              get_gradient_span(gradient_buffers_.back(), stages_.size() - 1, ranges_.back()));
  for (std::size_t i = stages_.size();
       i-- > static_cast<std::size_t>(network_.get_group_count());) {
    const Operation& operation = network_.get_operations()[i];
    const SignalSpan output_gradient = get_gradient_span(gradient_buffers_[i], i, ranges_[i]);
    if (operation.type == Operation::Type::convolution) {
      backpropagate_convolution(i, output_gradient, gradient);
    } else if (operation.type == Operation::Type::upsample_add) {
      fill_signal(output_gradient.slice_frames({ranges_[i].end, ranges_[i].end + 1}), 0);
      contribute_gradient(i, 0,
                          [&](SignalSpan coarse) { rows::sum_pairs(output_gradient, coarse); });
      contribute_gradient(i, 1, [&](SignalSpan fine) { copy_frames(output_gradient, fine); });
    } else {
      for (std::size_t port = 0; port < operation.operands.size(); ++port)
        contribute_gradient(i, port, [&](SignalSpan input_gradient) {
          rows::backpropagate_pool(stages_[operation.operands[port]].output,
                                   1.0F / static_cast<float>(operation.operands.size()),
                                   stages_[i].output, output_gradient, input_gradient);
        });
    }
    unused_buffers_.push_back(std::exchange(gradient_buffers_[i], -1));
  }
}

}  // namespace avrflow
