// Gradient descent: SGD with momentum, Adam with decoupled weight decay, or SOAP.
#pragma once

#include <span>

#include "nodes/contract/job.hpp"
#include "nodes/contract/param.hpp"
#include "nodes/math/learning/gradient_basis.hpp"

namespace avrflow {

enum class Method { adam, sgd, soap };

inline std::vector<std::string> names(Method /*unused*/) { return {"adam", "sgd", "soap"}; }

struct OptimiserSettings {
  Method method = Method::adam;
  double rate = 0.01;
  double momentum = 0.9;
  double decay = 0;
  double clip = 0;
  bool anneal = true;

  Params params();
};

class Optimiser {
 public:
  /// Method::soap updates the weights outside `matrices` as Adam does.
  /// It processes the matrices in parallel, on the threads of `job`.
  explicit Optimiser(OptimiserSettings settings, std::span<const WeightMatrix> matrices = {},
                     const Job* job = nullptr);

  /// `progress` is the completed fraction of training, or nullopt for online training. Throws,
  /// without changing `weights`, if `gradient` is not finite.
  void update_weights(std::span<float> weights, std::span<const float> gradient,
                      std::optional<double> progress = std::nullopt);

 private:
  void visit_bases(const auto& visit);
  void apply_adam(std::span<float> weights, double rate);

  OptimiserSettings settings_;
  const Job* job_;
  std::vector<GradientBasis> bases_;
  Index step_count_ = 0;
  double mean_norm_ = 0;
  std::vector<float> step_;  ///< The clipped gradient, and then the change of the weights.
  std::vector<float> velocity_;
  std::vector<float> second_moment_;
};

}  // namespace avrflow
