// Network inference and training as C functions, for native.py.
#include <deque>

#include "nodes/math/learning/optimiser.hpp"
#include "nodes/math/network/backprop.hpp"
#include "nodes/math/network/inference.hpp"
#include "nodes/math/risk/loss.hpp"

namespace avrflow {
namespace {

struct BenchmarkState {
  Network network;
  Signal signal;  ///< For training, the crops are stacked along the channel axis.
  Inference inference{network};
  Backprop backprop{network};
  Loss loss;
  Optimiser optimiser{{}};
  std::vector<double> labels;
  std::vector<float> gradient;
  Signal output_gradient;
};

std::deque<BenchmarkState> states;

}  // namespace

/// `fields` has six values per layer. Returns the `network_index` for the other functions.
extern "C" int add_network(int input_count, const int* fields, int layer_count,
                           const float* weights, const float* samples, int row_count, int length) {
  std::vector<Layer> layers;
  for (const int* f = fields; std::ssize(layers) < layer_count; f += 6)
    layers.push_back({f[0], f[1], f[2], f[3], 0, f[4] != 0, static_cast<Activation>(f[5])});
  Network network(input_count, layers);
  std::copy_n(weights, network.weights.size(), network.weights.begin());
  const Range range{-network.get_context_before(), length - network.get_context_before()};
  Signal signal(row_count, range);
  copy_frames({samples, length, row_count, range}, signal.get_span());
  states.push_back({std::move(network), std::move(signal)});
  return static_cast<int>(states.size()) - 1;
}

extern "C" void run_inference(int network_index, int block_size, float* samples, int frame_count) {
  BenchmarkState& state = states[network_index];
  SignalSpan out{nullptr, frame_count, state.network.get_output_count(), {0, frame_count}};
  out.data = samples;
  for (Index begin = 0; begin < frame_count; begin += block_size)
    state.inference.compute_output(
        state.signal.get_view(),
        out.slice_frames(Range{begin, begin + block_size}.clip_to_range(out.range)));
}

/// Every crop has the same labels.
extern "C" void start_training(int network_index, const double* labels, int label_count, int radius,
                               double learning_rate) {
  BenchmarkState& state = states[network_index];
  state.labels.assign(labels, labels + label_count);
  state.loss.loss_type = LossType::sum;
  state.loss.radius = radius;
  state.optimiser = Optimiser({.rate = learning_rate});
}

/// Runs one optimiser step, and returns the loss before the update.
extern "C" double run_training_step(int network_index) {
  BenchmarkState& state = states[network_index];
  Network& network = state.network;
  const SignalView crops = state.signal.get_view();
  const Range frames{0, (crops.range.end - 1) / network.get_stride() + 1};
  const SignalSpan output_gradient = state.output_gradient.reset_range(1, frames);
  state.gradient.assign(network.weights.size(), 0);
  state.backprop.set_weights(network.weights);
  double total_loss = 0;
  for (int row = 0; row < crops.channels; row += network.get_channel_count()) {
    const SignalView crop{crops[row].data(), crops.pitch, network.get_channel_count(), crops.range};
    total_loss += state.loss(state.backprop.compute_logits(crop, frames)[0], state.labels, frames,
                             output_gradient[0]);
    state.backprop.accumulate_gradient(output_gradient, state.gradient);
  }
  state.optimiser.update_weights(network.weights, state.gradient);
  return total_loss;
}

}  // namespace avrflow
