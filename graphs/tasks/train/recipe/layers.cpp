#include "graphs/tasks/train/recipe/layers.hpp"

namespace avrflow {

namespace {

/// The kernel of the slowest level, for a long context. More levels would reach as far, but the
/// gradient through them is too weak to learn a dependence on one distant event.
constexpr int long_kernel = 48;

class LayerStack {
 public:
  LayerStack(int width, Index hop, LookAheadBudget& budget)
      : width_(width), step_(static_cast<double>(hop)), budget_(budget) {}

  std::vector<Layer> layers;

  void add_layer(Layer layer) {
    if (layer.skip) step_ /= 2;
    layer.channels = width_;
    layer.ahead = budget_.allocate_samples(layer.get_taps_ahead(), step_);
    step_ *= layer.stride;
    layers.push_back(layer);
  }

 private:
  int width_;
  double step_;  ///< Samples per output frame of the last layer.
  LookAheadBudget& budget_;
};

void add_stem(LayerStack& stack, const Candidate& candidate, int channel_count, int stride) {
  if (candidate.is_spectral()) return stack.add_layer({.kernel = 2 * stride, .stride = stride});
  const int last_stride = std::min(stride, 2);
  if (candidate.shares_filters) {
    const int second_stride = std::min(stride / last_stride, 2);
    const int first_stride = stride / last_stride / second_stride;
    stack.add_layer(
        {.kernel = std::max(5, 3 * first_stride), .stride = first_stride, .groups = channel_count});
    stack.add_layer(
        {.kernel = second_stride + 2, .stride = second_stride, .groups = channel_count});
  } else {
    stack.add_layer(
        {.kernel = std::max(5, 4 * stride / last_stride), .stride = stride / last_stride});
  }
  stack.add_layer({.kernel = last_stride + 2, .stride = last_stride});
}

/// Levels that each halve the rate, then the way back through skip connections.
void add_levels(LayerStack& stack, int level_count, int slowest_kernel) {
  stack.add_layer({.kernel = 3, .residual = true});
  std::vector<int> skipped_layers;
  for (int level = 1; level <= level_count; ++level) {
    skipped_layers.push_back(static_cast<int>(stack.layers.size()));
    stack.add_layer({.kernel = 4, .stride = 2});
    stack.add_layer(
        {.kernel = level == level_count ? slowest_kernel : 3, .ahead = 1, .residual = true});
  }
  for (; !skipped_layers.empty(); skipped_layers.pop_back())
    stack.add_layer({.kernel = 3, .residual = true, .skip = skipped_layers.back()});
}

}  // namespace

std::vector<Layer> derive_layers(const Candidate& candidate, int channel_count, Index hop,
                                 Index stride, int level_count, LookAheadBudget& budget) {
  LayerStack stack(candidate.width, hop, budget);
  add_stem(stack, candidate, channel_count, static_cast<int>(stride / hop));
  if (candidate.topology == Topology::dilated)
    for (int dilation = 1; dilation <= 32; dilation *= 2)
      stack.add_layer({.kernel = 3, .dilation = dilation, .residual = true});
  else
    add_levels(stack, level_count, candidate.topology == Topology::long_context ? long_kernel : 3);
  return stack.layers;
}

}  // namespace avrflow
