// The element-wise operations of a network and their gradients, dispatched like the kernels.
#pragma once

#include "nodes/contract/signal.hpp"

namespace avrflow::rows {

/// out[c][j] = coarse[c][floor(j / 2)] + fine[c][j], followed by zeros.
void add_upsampled(const SignalView& coarse, const SignalView& fine, const SignalSpan& out);

/// coarse[c][q] = fine[c][2 q] + fine[c][2 q + 1]. Reads up to one frame beyond each end of `fine`.
void sum_pairs(const SignalView& fine, const SignalSpan& coarse);

/// Adds `from` to the same frames of `to`.
void add_frames(const SignalView& from, const SignalSpan& to);

/// Adds `weight` * `in` to the first half of the channels of `out`, and raises the second half to
/// `in`. If `is_first`, the previous values of `out` are not used. Zeros follow the output.
void accumulate_pool(const SignalView& in, bool is_first, float weight, const SignalSpan& out);

/// The gradient at the operand `in` of a pool whose output was `out`.
void backpropagate_pool(const SignalView& in, float weight, const SignalView& out,
                        const SignalView& output_gradient, const SignalSpan& input_gradient);

}  // namespace avrflow::rows
