// The gradient of a loss with respect to a network's weights.
#pragma once

#include "nodes/math/network/stage.hpp"

namespace avrflow {

class Backprop {
 public:
  /// Uses the layer shapes of `network`, but not its weights.
  explicit Backprop(const Network& network);

  void set_weights(std::span<const float> weights);
  /// Returns the last layer's output before its activation, valid until the next call. `in` must
  /// cover network.get_input_range(frames). Missing samples are read as 0.
  SignalView compute_logits(SignalView in, Range frames);
  /// Adds to `gradient`, which has the layout of the weights. `logit_gradient` is d(loss)/d(logit)
  /// for the last call of `compute_logits`.
  void accumulate_gradient(SignalView logit_gradient, std::span<float> gradient);

 private:
  void reserve_frames(Index frame_count);
  /// Returns an unused gradient buffer, which is added if necessary.
  int acquire_buffer();
  SignalSpan get_gradient_span(int buffer, std::size_t stage_index, Range frames);
  /// Calls compute(span) for the gradient at operand `port` of stage `index`, and adds it to what
  /// the operand's other consumers have contributed.
  void contribute_gradient(std::size_t index, std::size_t port, const auto& compute);
  void backpropagate_convolution(std::size_t index, SignalSpan output_gradient,
                                 std::span<float> gradient);
  void compute_input_gradient(std::size_t index, SignalView output_gradient,
                              SignalView preactivation_gradient, SignalSpan input_gradient);

  Network network_;
  std::vector<NetworkStage> stages_;
  std::vector<Range> ranges_;  ///< The frames of each stage in the last call of `compute_logits`.
  /// For each layer, one filter per input phase: the input gradient at a phase is the convolution
  /// of the pre-activation gradient with the taps that read that phase.
  std::vector<std::vector<kernels::Filter>> transposed_filters_;
  Index reserved_frame_count_ = 0;

  // Stages reuse these buffers, so they stay in cache. `margin_` zeros precede each gradient.
  Index margin_ = 0;
  std::vector<AlignedRows> buffers_;
  std::vector<int> unused_buffers_;
  std::vector<int> gradient_buffers_;  ///< For each stage's output; -1 if it has none yet.
  AlignedRows phase_gradient_;
};

}  // namespace avrflow
