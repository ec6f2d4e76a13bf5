#include <Eigen/Core>
#include <cstring>

#include "nodes/math/network/backprop.hpp"
#include "nodes/math/network/inference.hpp"
#include "nodes/math/random.hpp"
#include "tests/nodes/math/reference_network.hpp"
#include "tests/targets.hpp"

namespace avrflow {
namespace {

using testing::run_on_every_target;

int draw_integer(Random& random, int min_value, int max_value) {
  return min_value + static_cast<int>(random.draw_index(max_value - min_value + 1));
}

Network randomize_weights(Network network, Random& random) {
  for (std::size_t i = 0; i < network.get_layers().size(); ++i) {
    const Layer& layer = network.get_layers()[i];
    for (Index w = network.get_kernel_offset(i); w < network.get_bias_offset(i) + layer.channels;
         ++w)
      network.weights[w] =
          random.draw_normal() / std::sqrt(network.get_input_count(i) * layer.kernel + 1);
  }
  return network;
}

Network create_random_network(Random& random, int max_channel_count) {
  const int input_count = draw_integer(random, 1, 3);
  std::vector<Layer> layers(draw_integer(random, 1, 4));
  int channels = input_count;
  int stride = 1;
  for (Layer& layer : layers) {
    layer.residual = random.draw_bernoulli(0.3);
    layer.channels = channels =
        layer.residual ? channels : draw_integer(random, 1, max_channel_count);
    layer.kernel = draw_integer(random, 1, 6);
    if (!layer.residual && stride < 6 && random.draw_bernoulli(0.5))
      stride *= layer.stride = std::array{2, 2, 3, 4, 8, 16}[random.draw_index(6)];
    if (random.draw_bernoulli(0.5)) layer.dilation = draw_integer(random, 2, 9);
    layer.ahead = draw_integer(random, 0, layer.kernel - 1);
    layer.activation = static_cast<Activation>(random.draw_index(4));
  }
  return randomize_weights({input_count, layers, !layers[0].residual && random.draw_bernoulli(0.5)},
                           random);
}

/// A network with shared first layers, skip connections, or both.
Network create_random_multi_scale_network(Random& random, int max_channel_count) {
  const int group_count = draw_integer(random, 1, 3);
  const int width = draw_integer(random, 1, max_channel_count);
  std::vector<Layer> layers;
  const auto add_layer = [&](Layer layer) {
    layer.channels = width;
    layer.kernel = draw_integer(random, 1, 5);
    layer.ahead = draw_integer(random, 0, layer.kernel - 1);
    layer.dilation = draw_integer(random, 1, 2);
    layer.activation = random.draw_bernoulli(0.5) ? Activation::tanh : Activation::relu;
    layers.push_back(layer);
  };
  for (int i = draw_integer(random, 1, 2); i > 0; --i)
    add_layer({.stride = draw_integer(random, 1, 2), .groups = group_count});
  add_layer({});
  std::vector<int> skipped_layers;
  for (int i = draw_integer(random, 0, 4); i > 0; --i) {
    skipped_layers.push_back(static_cast<int>(layers.size()));
    add_layer({.stride = 2});
  }
  for (; !skipped_layers.empty(); skipped_layers.pop_back())
    add_layer({.residual = random.draw_bernoulli(0.5), .skip = skipped_layers.back()});
  return randomize_weights(
      {group_count * draw_integer(random, 1, 2), layers, random.draw_bernoulli(0.5)}, random);
}

Network draw_network(Random& random, int max_channel_count) {
  return random.draw_bernoulli(0.4) ? create_random_multi_scale_network(random, max_channel_count)
                                    : create_random_network(random, max_channel_count);
}

/// Returns a range of up to `max_length` frames, whose indices may be negative or above 2^32.
Range draw_frame_range(Random& random, int max_length) {
  const Index begin =
      draw_integer(random, -1, 1) * (Index{1} << 33) + draw_integer(random, -50, 50);
  return {begin, begin + draw_integer(random, 1, max_length)};
}

Signal create_uniform_noise(Random& random, int channels, Range range,
                            double missing_fraction = 0) {
  Signal signal(channels, range);
  for (int c = 0; c < channels; ++c)
    for (float& x : signal.get_span()[c])
      x = random.draw_bernoulli(missing_fraction) ? missing
                                                  : static_cast<float>(random.draw_uniform(-2, 2));
  return signal;
}

/// Returns a matrix with one row per channel and one column per frame.
Eigen::MatrixXd convert_to_matrix(SignalView signal) {
  Eigen::MatrixXd result(signal.channels, signal.range.size());
  for (int c = 0; c < signal.channels; ++c)
    for (Index j = 0; j < result.cols(); ++j) result(c, j) = signal[c][j];
  return result;
}

std::vector<double> convert_to_doubles(const std::vector<float>& weights) {
  return {weights.begin(), weights.end()};
}

Signal run_inference(const Network& network, SignalView in, Range frames) {
  Signal out(network.get_output_count(), frames);
  Inference(network).compute_output(in, out.get_span());
  return out;
}

bool is_bit_identical(SignalView a, SignalView b) {
  for (int c = 0; c < a.channels; ++c)
    if (std::memcmp(a[c].data(), b[c].data(), a[c].size_bytes()) != 0) return false;
  return true;
}

TEST_CASE("a network matches the double-precision reference") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = draw_network(random, 19);
    const Range frames = draw_frame_range(random, network.get_stride() < 4 ? 900 : 40);
    const Signal in = create_uniform_noise(random, network.get_channel_count(),
                                           network.get_input_range(frames), seed % 2 * 0.2);
    const auto outputs = compute_reference_output(network, convert_to_doubles(network.weights),
                                                  in.get_view(), frames, false);
    const auto logits = compute_reference_output(network, convert_to_doubles(network.weights),
                                                 in.get_view(), frames, true);
    run_on_every_target([&] {
      const Signal out = run_inference(network, in.get_view(), frames);
      int mismatch_count = 0;
      for (Index j = frames.begin; j < frames.end; ++j) {
        bool is_gap = true;
        for (int c = 0; c < network.get_channel_count(); ++c)
          is_gap &= std::isnan(*in.get_view().at(c, j * network.get_stride()));
        for (int o = 0; o < network.get_output_count(); ++o) {
          const float y = *out.get_view().at(o, j);
          mismatch_count +=
              !(is_gap ? std::isnan(y) : std::abs(y - outputs(o, j - frames.begin)) < 1e-5);
        }
      }
      CHECK(mismatch_count == 0);
      Backprop backprop(network);
      backprop.set_weights(network.weights);
      CHECK(
          convert_to_matrix(backprop.compute_logits(in.get_view(), frames)).isApprox(logits, 1e-5));
    });
  }
}

TEST_CASE("a network's output is bit-identical for any partition of its range") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Network network = draw_network(random, 11);
    if (seed % 10 == 0)  // A history far longer than a tile.
      network = randomize_weights(
          {1, {{3, 4, 2}, {3, 3, 1, 450, 0, true}, {2, 2, 1, 1700, 1}, {1, 3, 1, 7}}}, random);
    const Range frames = draw_frame_range(random, seed % 10 ? 1500 : 6000);
    const Signal in = create_uniform_noise(random, network.get_channel_count(),
                                           network.get_input_range(frames), seed % 2 * 0.01);
    run_on_every_target([&] {
      const Signal full_output = run_inference(network, in.get_view(), frames);
      Inference inference(network);
      int mismatch_count = 0;
      for (Index begin = frames.begin; begin < frames.end;) {
        if (random.draw_bernoulli(0.1)) begin += draw_integer(random, -20, 20);
        const Range subrange =
            Range{begin, begin + draw_integer(random, 1, random.draw_bernoulli(0.1) ? 400 : 9)}
                .clip_to_range(frames);
        begin = subrange.end;
        if (subrange.empty()) continue;
        // Pass only the required input, and put a guard value on each side of the output.
        Signal required_input(network.get_channel_count(), network.get_input_range(subrange));
        copy_frames(in.get_view(), required_input.get_span());
        Signal expected(network.get_output_count(), {subrange.begin - 1, subrange.end + 1});
        fill_signal(expected.get_span(), 7);
        Signal out = expected;
        copy_frames(full_output.get_view().slice_frames(subrange), expected.get_span());
        inference.compute_output(required_input.get_view(), out.get_span().slice_frames(subrange));
        mismatch_count += !is_bit_identical(out.get_view(), expected.get_view());
      }
      CHECK(mismatch_count == 0);
    });
  }
}

TEST_CASE("set_weights invalidates the cached activations") {
  Random random(1);
  const Network old_network = randomize_weights({1, {{4, 3}, {4, 3, 1, 8}, {2, 3}}}, random);
  const Network new_network = randomize_weights(old_network, random);
  const Signal in = create_uniform_noise(random, 1, old_network.get_input_range({0, 40}));
  Signal out(2, {0, 40});
  Inference inference(old_network);
  inference.compute_output(in.get_view(), out.get_span().slice_frames({0, 20}));
  inference.set_weights(new_network.weights);
  inference.compute_output(in.get_view(), out.get_span().slice_frames({20, 40}));
  CHECK(is_bit_identical(out.get_view().slice_frames({20, 40}),
                         run_inference(new_network, in.get_view(), {20, 40}).get_view()));
}

TEST_CASE("the gradient matches finite differences") {
  for (int seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = draw_network(random, seed % 4 ? 5 : 14);
    const Range frames = draw_frame_range(random, network.get_stride() < 4 ? 70 : 20);
    const Signal in = create_uniform_noise(random, network.get_channel_count(),
                                           network.get_input_range(frames), seed % 2 * 0.1);
    const Signal output_gradient = create_uniform_noise(random, network.get_output_count(), frames);

    // Along a random direction in each layer's kernel and in each layer's bias.
    std::vector<std::pair<std::vector<double>, double>> derivatives;
    for (std::size_t i = 0; i < network.get_layers().size(); ++i) {
      const Index bias = network.get_bias_offset(i);
      for (const Range subrange : {Range{network.get_kernel_offset(i), bias},
                                   Range{bias, bias + network.get_layers()[i].channels}}) {
        std::vector<double> direction(network.weights.size());
        for (Index w = subrange.begin; w < subrange.end; ++w) direction[w] = random.draw_normal();
        const auto compute_loss = [&](double step) {
          std::vector<double> weights = convert_to_doubles(network.weights);
          for (Index w = subrange.begin; w < subrange.end; ++w) weights[w] += step * direction[w];
          const Eigen::MatrixXd logits =
              compute_reference_output(network, weights, in.get_view(), frames, true);
          return logits.cwiseProduct(convert_to_matrix(output_gradient.get_view())).sum();
        };
        derivatives.emplace_back(direction, (compute_loss(1e-8) - compute_loss(-1e-8)) / 2e-8);
      }
    }

    run_on_every_target([&] {
      Backprop backprop(network);
      backprop.set_weights(network.weights);
      // A longer crop of infinities comes first, and must not affect the next result.
      const Range longer_range{0, frames.size() + 21};
      Signal infinite_input(network.get_channel_count(), network.get_input_range(longer_range));
      fill_signal(infinite_input.get_span(), std::numeric_limits<float>::infinity());
      std::vector<float> gradient(network.weights.size());
      backprop.accumulate_gradient(backprop.compute_logits(infinite_input.get_view(), longer_range),
                                   gradient);

      gradient.assign(gradient.size(), 1);
      backprop.compute_logits(in.get_view(), frames);
      backprop.accumulate_gradient(output_gradient.get_view(), gradient);
      for (const auto& [direction, expected] : derivatives) {
        double derivative = 0;
        for (std::size_t w = 0; w < gradient.size(); ++w)
          derivative += (gradient[w] - 1) * direction[w];
        CHECK(std::abs(derivative - expected) < 2e-4 * (1 + std::abs(expected)));
      }
    });
  }
}

TEST_CASE("a network that exceeds the memory limit is rejected") {
  CHECK_THROWS_WITH(Network(4096, {{1, 2, 1, 1 << 19}}), contains_substring("would hold"));
  CHECK_THROWS_WITH(Network(4096, {{1, 1, 1 << 19}}), contains_substring("would hold"));
  CHECK_NOTHROW(Network(64, {{64, 3, 1, 1 << 16}}));
}

TEST_CASE("incompatible groups and skip connections are rejected") {
  CHECK_THROWS_WITH(Network(3, {{.groups = 2}, {}}), contains_substring("a divisor of the 3"));
  CHECK_THROWS_WITH(Network(2, {{.groups = 2}}), contains_substring("last layer"));
  CHECK_THROWS_WITH(Network(2, {{}, {.groups = 2}, {}}),
                    contains_substring("groups is 2; expected 1"));
  CHECK_THROWS_WITH(Network(1, {{}, {.skip = 2}}), contains_substring("an earlier layer"));
  CHECK_THROWS_WITH(Network(1, {{}, {.stride = 3}, {.skip = 1}}),
                    contains_substring("half the total stride"));
}

TEST_CASE("the smooth activations are accurate, monotonic and bounded") {
  std::vector<float> xs{-std::numeric_limits<float>::infinity(), -3e38F, -1e9F};
  for (int i = -12800; i <= 12800; ++i) xs.push_back(static_cast<float>(i) / 128);
  xs.insert(xs.end(), {1e9F, 3e38F, std::numeric_limits<float>::infinity()});
  const Range frames{0, std::ssize(xs)};
  Signal in(1, frames);
  std::copy(xs.begin(), xs.end(), in.get_span().data);
  for (const Activation activation : {Activation::tanh, Activation::logistic}) {
    Network network(1, {{.activation = activation}});
    network.weights = {1, 0};
    run_on_every_target([&] {
      const Signal out = run_inference(network, in.get_view(), frames);
      const std::span<const float> ys = out.get_view()[0];
      const float lower_bound = activation == Activation::tanh ? -1 : 0;
      int mismatch_count = 0;
      int decrease_count = 0;
      for (std::size_t i = 0; i < xs.size(); ++i) {
        mismatch_count += !(std::abs(ys[i] - apply_reference_activation(activation, xs[i])) < 5e-7);
        mismatch_count += ys[i] < lower_bound || ys[i] > 1;
        decrease_count +=
            i > 0 && ys[i] < ys[i - 1] - std::abs(ys[i]) * 0x1p-22;  // Beyond rounding.
      }
      CHECK(mismatch_count == 0);
      CHECK(decrease_count == 0);
      CHECK(ys.back() == 1);
    });
  }
}

}  // namespace
}  // namespace avrflow
