#include "nodes/math/network/inference.hpp"

#include <cstring>

namespace avrflow {

namespace {

constexpr Index kernel_tile_size = 96;

/// Returns the output frames per tile: as many as keep all layers in half of the L2 cache, whose
/// bandwidth is sufficient, rounded down to a multiple of `kernel_tile_size`.
Index compute_tile_size(const Network& network) {
  constexpr double cache_float_count = 1 << 16;
  double floats_per_frame = 0;
  for (const Operation& operation : network.get_operations())
    floats_per_frame += 1.0 * operation.channel_count * network.get_stride() / operation.stride;
  const auto frame_count = std::clamp<Index>(std::llround(cache_float_count / floats_per_frame), 1,
                                             8 * kernel_tile_size);
  return frame_count < kernel_tile_size ? frame_count
                                        : frame_count / kernel_tile_size * kernel_tile_size;
}

}  // namespace

Inference::Inference(const Network& network)
    : network_(network),
      stages_(create_stages(network)),
      buffer_sizes_(stages_.size()),
      required_ranges_(stages_.size()),
      max_tile_size_(compute_tile_size(network)) {
  set_weights(network.weights);
}

void Inference::reserve_tile(Index frame_count) {
  tile_size_ = std::min(frame_count, max_tile_size_);
  measure_buffer_sizes();
  for (std::size_t i = network_.get_group_count(); i < stages_.size(); ++i)
    reserve_stage(network_, stages_, i, buffer_sizes_[i].tile_frame_count,
                  buffer_sizes_[i].history_frame_count);
  next_frame_.reset();
}

// The sizes depend on where a tile starts within the network's period.
void Inference::measure_buffer_sizes() {
  const auto& operations = network_.get_operations();
  std::vector<Range> previous(stages_.size());
  for (Index first = 0, period = network_.get_period(); first < period; ++first) {
    network_.compute_required_ranges({first - 1, first}, previous);
    network_.compute_required_ranges({first, first + tile_size_}, required_ranges_);
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const Range pending{previous[i].end, required_ranges_[i].end};
      Index& tile_frame_count = buffer_sizes_[i].tile_frame_count;
      tile_frame_count = std::max(tile_frame_count, pending.size());
      for (std::size_t port = 0; port < operations[i].operands.size(); ++port) {
        const int operand = operations[i].operands[port];
        const Index needed_count =
            previous[operand].end - network_.get_operand_range(operations[i], port, pending).begin;
        Index& history_frame_count = buffer_sizes_[operand].history_frame_count;
        history_frame_count =
            std::max(history_frame_count, AlignedRows::round_to_cache_lines(needed_count));
      }
    }
  }
}

void Inference::set_weights(std::span<const float> weights) {
  for (NetworkStage& stage : stages_)
    if (stage.convolution) stage.convolution->set_weights(weights);
  next_frame_.reset();
}

SignalSpan Inference::append_frames(std::size_t index, Index end) {
  const auto [tile_frame_count, history_frame_count] = buffer_sizes_[index];
  NetworkStage& stage = stages_[index];
  const SignalView buffered = stage.output;
  Index begin = buffered.range.begin;
  // With this capacity, the history is moved at most once per history_frame_count frames.
  if (end - begin > history_frame_count + std::max(tile_frame_count, history_frame_count))
    begin = buffered.range.end - history_frame_count;
  const SignalSpan span = stage.rows.get_span(buffered.channels, {begin, end});
  for (int c = 0; begin != buffered.range.begin && history_frame_count && c < span.channels; ++c)
    std::memmove(span[c].data(), buffered.at(c, begin), history_frame_count * sizeof(float));
  stage.output = span;
  return span.slice_frames({buffered.range.end, end});
}

void Inference::advance_stages(Index end) {
  network_.compute_required_ranges({end - 1, end}, required_ranges_);
  for (std::size_t i = network_.get_group_count(); i < stages_.size(); ++i)
    if (required_ranges_[i].end > stages_[i].output.range.end)
      compute_stage(network_, stages_, i, append_frames(i, required_ranges_[i].end));
}

void Inference::restart_at_frame(Index first) {
  network_.compute_required_ranges({first, first + 1}, required_ranges_);
  for (std::size_t i = network_.get_group_count(); i < stages_.size(); ++i) {
    const Index begin = required_ranges_[i].begin;
    stages_[i].output =
        stages_[i].rows.get_span(network_.get_operations()[i].channel_count,
                                 {begin - buffer_sizes_[i].history_frame_count, begin});
  }
  // Outputs before `first` are not computed, but they fill the early stages by tiles.
  const Index context_frame_count =
      (network_.get_context_before() + network_.get_context_after()) / network_.get_stride() +
      network_.get_period();
  for (Index offset = context_frame_count / tile_size_ * tile_size_; offset >= 0;
       offset -= tile_size_)
    advance_stages(first - offset);
}

void Inference::compute_output(SignalView in, SignalSpan out) {
  if (out.range.empty()) return;
  // Clearing the buffers of a full tile would take longer than a short recording does to run.
  if (tile_size_ < max_tile_size_ && 2 * tile_size_ < out.range.size())
    reserve_tile((out.range.size() / kernel_tile_size + 1) * kernel_tile_size);
  set_input_stages(network_, stages_, in);
  if (out.range.begin != next_frame_) restart_at_frame(out.range.begin);
  for (Index begin = out.range.begin; begin < out.range.end; begin += tile_size_) {
    const Range tile{begin, std::min(begin + tile_size_, out.range.end)};
    advance_stages(tile.end);
    kernels::copy_masked_frames(stages_.back().output, in, network_.get_stride(),
                                out.slice_frames(tile));
  }
  next_frame_ = out.range.end;
}

}  // namespace avrflow
