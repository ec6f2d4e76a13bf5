#include "apps/papers/surface.hpp"

#include <complex>

#include "nodes/math/network/inference.hpp"

namespace avrflow::papers {
namespace {

constexpr double extent = 5;

/// Returns `point_count` evenly spaced values from -half_width to half_width.
std::vector<double> create_grid(int point_count, double half_width = extent) {
  std::vector<double> values(point_count);
  for (int i = 0; i < point_count; ++i)
    values[i] = std::lerp(-half_width, half_width, i / (point_count - 1.0));
  return values;
}

void add_arrow(Line& line, Line::Vertex from, Line::Vertex direction, double length) {
  const auto shaft = std::polar(length, std::atan2(direction.y, direction.x));
  const Line::Vertex tip{from.x + shaft.real(), from.y + shaft.imag()};
  line.add_segment(from, tip);
  for (const double angle : {-2.7, 2.7}) {
    const auto barb = shaft * std::polar(std::min(0.4, 0.4 / length), angle);
    line.add_segment(tip, {tip.x + barb.real(), tip.y + barb.imag()});
  }
}

}  // namespace

ErrorSurface::ErrorSurface(std::string name, const std::vector<float>& inputs)
    : name_(std::move(name)) {
  std::ranges::copy(inputs, inputs_.reset_range(1, {0, std::ssize(inputs)}).data);
}

ErrorSurface::Evaluation ErrorSurface::evaluate_weights(Weights weights) const {
  Network unit(1, {{.activation = Activation::tanh}});
  unit.weights = {static_cast<float>(weights.x), static_cast<float>(weights.y)};
  const SignalView x = inputs_.get_view();
  Signal y(1, x.range);
  Inference(unit).compute_output(x, y.get_span());
  Evaluation evaluation;
  for (Index i = 0; i < x.range.end; ++i) {
    const double margin = *y.get_view().at(0, i) * std::copysign(1, *x.at(0, i));
    evaluation.error += std::pow(1 - margin, 2) / x.range.size();
    evaluation.is_solution = evaluation.is_solution && margin > 0;
  }
  return evaluation;
}

ErrorSurface::Weights ErrorSurface::compute_negative_gradient(Weights weights) const {
  constexpr double h = 0.02;
  const auto [w, b] = weights;
  return {(evaluate_weights({w - h, b}).error - evaluate_weights({w + h, b}).error) / (2 * h),
          (evaluate_weights({w, b - h}).error - evaluate_weights({w, b + h}).error) / (2 * h)};
}

ErrorSurface::Weights ErrorSurface::compute_mean_negative_gradient() const {
  constexpr int point_count = 11;
  Weights mean{0, 0};
  for (const double w : create_grid(point_count, 1))
    for (const double b : create_grid(point_count, 1)) {
      const Weights descent = compute_negative_gradient({w, b});
      mean = {mean.x + descent.x / point_count / point_count,
              mean.y + descent.y / point_count / point_count};
    }
  return mean;
}

// The region is convex, so its boundary is the minimum and maximum bias for each weight.
Line ErrorSurface::compute_solution_region() const {
  Line outline{"solutions", {}, 1, true};
  for (const double w : create_grid(21)) {
    std::vector<double> biases = create_grid(401);
    std::erase_if(biases, [&](double b) { return !evaluate_weights({w, b}).is_solution; });
    if (biases.empty()) continue;
    outline.vertices.insert(outline.vertices.begin(), {w, biases.front()});
    outline.vertices.push_back({w, biases.back()});
  }
  return outline;
}

Panel ErrorSurface::plot_wireframe() const {
  const auto project_point = [](double w, double b, double error) {
    return Line::Vertex{w + 0.55 * b, 0.5 * b - 0.12 * w + 1.5 * error};
  };
  Line mesh{.width = 0.5};
  for (const bool along_weight : {true, false})
    for (const double fixed : create_grid(21)) {
      for (const double varying : create_grid(41)) {
        const auto [w, b] = along_weight ? Weights{varying, fixed} : Weights{fixed, varying};
        mesh.vertices.push_back(project_point(w, b, evaluate_weights({w, b}).error));
      }
      mesh.vertices.push_back({0, NAN});
    }
  Line region = compute_solution_region();
  for (auto& vertex : region.vertices)
    vertex = project_point(vertex.x, vertex.y, evaluate_weights(vertex).error);
  return {name_ + ": the error; weight to the right, bias to the back", "", "", {mesh, region}};
}

Panel ErrorSurface::plot_gradient_field() const {
  Line arrows{"negative gradient, where above 0.01", {}, 0.8};
  for (const double w : create_grid(15, extent - 0.5))
    for (const double b : create_grid(15, extent - 0.5)) {
      const Weights descent = compute_negative_gradient({w, b});
      const double gradient_norm = std::hypot(descent.x, descent.y);
      if (gradient_norm > 0.01)
        add_arrow(arrows, {w, b}, descent, std::min(0.15 + gradient_norm / 2, 0.5));
    }
  Line mean{"mean around the centre", {}, 3};
  add_arrow(mean, {0, 0}, compute_mean_negative_gradient(), 2);
  return {name_ + ": gradient field", "weight", "bias", {arrows, compute_solution_region(), mean}};
}

Value ErrorSurface::build_summary() const {
  const Weights descent = compute_mean_negative_gradient();
  return Value::map({{"downhill_weight", encode(descent.x)}, {"downhill_bias", encode(descent.y)}});
}

}  // namespace avrflow::papers
