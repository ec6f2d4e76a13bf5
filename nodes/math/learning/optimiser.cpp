#include "nodes/math/learning/optimiser.hpp"

#include <numbers>

#include "nodes/math/eigen.hpp"

namespace avrflow {
namespace {

constexpr double second_moment_decay = 0.99;
/// In learning rates. A new basis can have directions whose second moment is underestimated.
constexpr double max_rotated_step = 2;
constexpr double warm_up_fraction = 0.05;

double compute_rate_factor(double progress) {
  return std::min(progress / warm_up_fraction + 0.01,
                  (1 + std::cos(std::numbers::pi * progress)) / 2);
}

}  // namespace

Params OptimiserSettings::params() {
  return {
      param("method", method,
            "Adam; SGD on the loss summed over a step's frames; or SOAP, which is Adam in the "
            "eigenbasis of each layer's gradient covariance, and needs fewer steps."),
      param("rate", rate, "The learning rate.").at_least(0),
      param("momentum", momentum, "Each step sets velocity = momentum * velocity + gradient.")
          .between(0, 0.999),
      param("decay", decay, "Weight decay: each step multiplies the weights by 1 - rate * decay.")
          .at_least(0),
      param("clip", clip, "Maximum ratio of the gradient norm to its mean; 0 disables clipping.")
          .at_least(0),
      param("anneal", anneal,
            "Increase the learning rate linearly over the first 5% of the steps, then apply cosine "
            "decay."),
  };
}

Optimiser::Optimiser(OptimiserSettings settings, std::span<const WeightMatrix> matrices,
                     const Job* job)
    : settings_(settings), job_(job) {
  if (settings.method != Method::soap) return;
  for (const WeightMatrix& matrix : matrices) bases_.emplace_back(matrix);
}

void Optimiser::visit_bases(const auto& visit) {
  if (!job_) return static_cast<void>(std::ranges::for_each(bases_, visit));
  const auto visit_index = [&](int i) { visit(bases_[i]); };
  job_->run_parallel_for(static_cast<int>(bases_.size()), std::ref(visit_index));
}

void Optimiser::update_weights(std::span<float> weights, std::span<const float> gradient,
                               std::optional<double> progress) {
  step_.resize(weights.size());
  velocity_.resize(weights.size());
  second_moment_.resize(weights.size());
  auto w = view_eigen_array(weights);
  auto velocity = view_eigen_array(std::span(velocity_));
  ++step_count_;

  const double norm = view_eigen_array(gradient).matrix().norm();
  if (!std::isfinite(norm) || !(w.abs().maxCoeff() < 1e6F))
    fail("the training diverged at step {}; lower the learning rate from {}", step_count_,
         settings_.rate);
  const double clipped_norm =
      settings_.clip > 0 && mean_norm_ > 0 ? std::min(norm, settings_.clip * mean_norm_) : norm;
  mean_norm_ += (clipped_norm - mean_norm_) / static_cast<double>(std::min<Index>(step_count_, 50));
  auto g = view_eigen_array(std::span(step_));
  g = view_eigen_array(gradient) * static_cast<float>(norm > 0 ? clipped_norm / norm : 1);
  visit_bases([&](GradientBasis& basis) {
    basis.add_gradient(step_, step_count_, velocity_, second_moment_);
    basis.rotate_to_basis(step_);
  });

  const double rate =
      settings_.rate * (settings_.anneal && progress ? compute_rate_factor(*progress) : 1);
  w *= static_cast<float>(1 - rate * settings_.decay);
  velocity = static_cast<float>(settings_.momentum) * velocity + g;
  if (settings_.method == Method::sgd)
    w -= static_cast<float>(rate) * velocity;
  else
    apply_adam(weights, rate);
}

void Optimiser::apply_adam(std::span<float> weights, double rate) {
  auto step = view_eigen_array(std::span(step_));
  auto second_moment = view_eigen_array(std::span(second_moment_));
  second_moment = static_cast<float>(second_moment_decay) * second_moment + step.square();
  // Bias correction: each moment is a decayed sum from 0, so divide it by the sum of its weights.
  const auto compute_weight_sum = [&](double decay_factor) {
    return (1 - std::pow(decay_factor, step_count_)) / (1 - decay_factor);
  };
  step = static_cast<float>(rate / compute_weight_sum(settings_.momentum)) *
         view_eigen_array(std::span(velocity_)) /
         ((second_moment / static_cast<float>(compute_weight_sum(second_moment_decay))).sqrt() +
          1e-8F);
  const auto max_step = static_cast<float>(max_rotated_step * rate);
  if (!bases_.empty()) step = step.min(max_step).max(-max_step);
  visit_bases([&](const GradientBasis& basis) { basis.rotate_from_basis(step_); });
  view_eigen_array(weights) -= step;
}

}  // namespace avrflow
