// The squared error of one tanh unit as a function of its weight and bias. The target is the sign
// of the input.
#pragma once

#include "apps/papers/figure.hpp"
#include "nodes/contract/param.hpp"
#include "nodes/contract/signal.hpp"

namespace avrflow::papers {

class ErrorSurface {
 public:
  ErrorSurface(std::string name, const std::vector<float>& inputs);

  /// An oblique projection of the surface.
  Panel plot_wireframe() const;
  /// The negative gradient, and the region where every input is classified correctly.
  Panel plot_gradient_field() const;
  /// The mean negative gradient over [-1, 1] x [-1, 1], the range of the initial weights.
  Value build_summary() const;

 private:
  using Weights = Line::Vertex;  ///< x is the weight, y the bias.
  struct Evaluation {
    double error = 0;
    bool is_solution = true;
  };

  Evaluation evaluate_weights(Weights weights) const;
  Weights compute_negative_gradient(Weights weights) const;
  Weights compute_mean_negative_gradient() const;
  Line compute_solution_region() const;

  std::string name_;
  Signal inputs_;
};

}  // namespace avrflow::papers
