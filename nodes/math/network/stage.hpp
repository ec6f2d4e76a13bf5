// One operation of a network with its output buffer, used by both inference and training.
#pragma once

#include "nodes/math/network/kernels/convolution.hpp"

namespace avrflow {

struct NetworkStage {
  std::optional<Convolution> convolution;
  AlignedRows rows;
  SignalView output;  ///< The frames that later stages can read.
};

/// Returns one stage per operation, without buffers or weights.
std::vector<NetworkStage> create_stages(const Network& network);

/// Allocates stage `index` for `frame_count` frames per call, plus `history_frame_count`. Its
/// operands must be allocated.
void reserve_stage(const Network& network, std::span<NetworkStage> stages, std::size_t index,
                   Index frame_count, Index history_frame_count = 0);

/// Sets the outputs of the input stages, which are the first ones, to their channels of `in`.
void set_input_stages(const Network& network, std::span<NetworkStage> stages, SignalView in);

/// Computes `out`, a span of the rows of stage `index`, from the outputs of its operands.
void compute_stage(const Network& network, std::span<NetworkStage> stages, std::size_t index,
                   SignalSpan out);

}  // namespace avrflow
