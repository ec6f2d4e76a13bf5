// An oracle for the network kernels.
#pragma once

#include <Eigen/Core>
#include <map>
#include "nodes/contract/signal.hpp"
#include "nodes/math/network/network.hpp"
#include "tests/catch.hpp"

namespace avrflow {

inline double apply_reference_activation(Activation activation, double x) {
  if (activation == Activation::relu) return std::max(x, 0.0);
  if (activation == Activation::tanh) return std::tanh(x);
  return activation == Activation::logistic ? 1 / (1 + std::exp(-x)) : x;
}

/// The definition of a network, in double precision. It evaluates single frames recursively.
class ReferenceNetwork {
 public:
  ReferenceNetwork(const Network& network, const std::vector<double>& weights, SignalView in,
                   bool gives_logits)
      : network_(network), weights_(weights), in_(in), gives_logits_(gives_logits) {}

  const Eigen::VectorXd& compute_output(int layer_index, int group, Index frame) {
    const auto [entry, is_new] = outputs_.try_emplace({layer_index, group, frame});
    if (!is_new) return entry->second;
    const Layer& layer = network_.get_layers()[layer_index];
    Eigen::VectorXd y =
        Eigen::VectorXd::Map(&weights_[network_.get_bias_offset(layer_index)], layer.channels);
    for (Index k = 0; k < layer.kernel; ++k) {
      const Eigen::VectorXd x =
          compute_input(layer_index, group,
                        frame * layer.stride + (k - layer.get_taps_behind()) * layer.dilation);
      const double* const filters = &weights_[network_.get_kernel_offset(layer_index)];
      for (Index o = 0; o < y.size(); ++o)
        for (Index i = 0; i < x.size(); ++i)
          y[o] += filters[(o * x.size() + i) * layer.kernel + k] * x[i];
    }
    if (!gives_logits_ || layer_index + 1 < std::ssize(network_.get_layers()))
      for (double& value : y) value = apply_reference_activation(layer.activation, value);
    if (layer.residual) y += compute_input(layer_index, group, frame);
    return entry->second = y;
  }

 private:
  Eigen::VectorXd read_input(int group, Index frame) const {
    if (!in_.range.contains(frame)) FAIL("frame " << frame << " is outside the stated input range");
    const int group_count = network_.get_layers()[0].groups.value_or(1);
    Eigen::VectorXd x(in_.channels / group_count + network_.has_gap_input());
    bool is_gap = true;
    for (int c = 0; c < in_.channels / group_count; ++c) {
      const float sample = *in_.at(c * group_count + group, frame);
      is_gap &= std::isnan(sample);
      x[c] = std::isnan(sample) ? 0 : sample;
    }
    if (network_.has_gap_input()) x[x.size() - 1] = is_gap;
    return x;
  }

  Eigen::VectorXd compute_input(int layer_index, int group, Index frame) {
    if (layer_index == 0) return read_input(group, frame);
    const Layer& layer = network_.get_layers()[layer_index];
    const Layer& previous = network_.get_layers()[layer_index - 1];
    if (layer.skip)
      return compute_output(layer_index - 1, 0, Ratio{1, 2}.scale_index_floor(frame)) +
             compute_output(*layer.skip - 1, 0, frame);
    if (layer.groups.value_or(1) == previous.groups.value_or(1))
      return compute_output(layer_index - 1, group, frame);
    Eigen::MatrixXd groups(previous.channels, previous.groups.value_or(1));
    for (int g = 0; g < groups.cols(); ++g)
      groups.col(g) = compute_output(layer_index - 1, g, frame);
    Eigen::VectorXd x(2 * previous.channels);
    x << groups.rowwise().mean(), groups.rowwise().maxCoeff();
    return x;
  }

  const Network& network_;
  const std::vector<double>& weights_;
  SignalView in_;
  bool gives_logits_;
  std::map<std::tuple<int, int, Index>, Eigen::VectorXd> outputs_;
};

inline Eigen::MatrixXd compute_reference_output(const Network& network,
                                                const std::vector<double>& weights, SignalView in,
                                                Range frames, bool logits) {
  ReferenceNetwork reference(network, weights, in, logits);
  Eigen::MatrixXd y(network.get_output_count(), frames.size());
  for (Index j = 0; j < y.cols(); ++j)
    y.col(j) = reference.compute_output(static_cast<int>(network.get_layers().size()) - 1, 0,
                                        frames.begin + j);
  return y;
}

}  // namespace avrflow
