#include "nodes/math/learning/optimiser.hpp"

#include "tests/catch.hpp"

#include <numeric>
#include "nodes/math/random.hpp"

namespace avrflow {
namespace {

TEST_CASE("each optimiser minimises a quadratic, and rejects a non-finite gradient") {
  for (const Method method : {Method::adam, Method::sgd, Method::soap}) {
    Optimiser optimiser({.method = method, .rate = 0.05}, std::array{WeightMatrix{0, 1, 2}});
    std::vector<float> weights{0, 0};
    for (int step = 0; step < 500; ++step)
      optimiser.update_weights(weights, std::vector{weights[0] - 3, 4 * (weights[1] + 1)},
                               step / 500.0);
    CHECK_THROWS_AS(optimiser.update_weights(weights, std::vector{missing, 0.0F}), Error);
    CHECK(std::abs(weights[0] - 3) + std::abs(weights[1] + 1) < 0.01);
  }
}

/// Fits two rows of 8 taps to alternating signs, on inputs with a correlation of 0.999. Returns the
/// largest error of a tap.
double fit_correlated_taps(Method method) {
  constexpr int tap_count = 8;
  Optimiser optimiser({.method = method, .rate = 0.05}, std::array{WeightMatrix{0, 2, tap_count}});
  std::vector<float> errors(2 * tap_count);
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = i % 2 == 0 ? 1 : -1;
  Random random(1);
  for (int step = 0; step < 500; ++step) {
    std::vector<float> gradient(errors.size());
    for (int example = 0; example < 32; ++example) {
      std::vector<double> x(tap_count, random.draw_normal());
      for (double& value : x) value += 0.03 * random.draw_normal();
      const int first = example % 2 * tap_count;
      const double residual = std::inner_product(x.begin(), x.end(), errors.begin() + first, 0.0);
      for (int k = 0; k < tap_count; ++k)
        gradient[first + k] += static_cast<float>(residual * x[k]);
    }
    optimiser.update_weights(errors, gradient, step / 500.0);
  }
  return std::max(std::ranges::max(errors), -std::ranges::min(errors));
}

TEST_CASE("SOAP converges on correlated inputs, where Adam stalls") {
  CHECK(fit_correlated_taps(Method::soap) < 0.01);
  CHECK(fit_correlated_taps(Method::adam) > 0.2);
}

}  // namespace
}  // namespace avrflow
