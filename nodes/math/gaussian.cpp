// The ziggurat method of Marsaglia and Tsang: the density is covered by layers of equal area, and
// nearly every draw falls in the part of a layer that lies wholly under it.
#include "nodes/math/gaussian.hpp"

#include <array>

namespace avrflow {
namespace {

constexpr int layer_count = 128;
constexpr double tail_start = 3.442619855899;
constexpr double layer_area = 9.91256303526217e-3;

double compute_density(double x) { return std::exp(-x * x / 2); }

/// Ordered from the bottom layer up. Layer 0 is widened to include the area of the tail.
std::array<double, layer_count + 1> compute_layer_widths() {
  std::array<double, layer_count + 1> widths{layer_area / compute_density(tail_start), tail_start};
  for (int i = 2; i < layer_count; ++i)
    widths[i] =
        std::sqrt(-2 * std::log(compute_density(widths[i - 1]) + layer_area / widths[i - 1]));
  return widths;
}

double draw_tail(Random& random) {
  while (true) {
    const double excess = -std::log(1 - random.draw_uniform()) / tail_start;
    if (-2 * std::log(1 - random.draw_uniform()) > excess * excess) return tail_start + excess;
  }
}

double draw_standard_normal(Random& random, const std::array<double, layer_count + 1>& widths) {
  while (true) {
    const std::uint64_t bits = random.draw_bits();
    const std::uint64_t layer = bits % layer_count;
    const double x =
        static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52 * widths[layer];
    if (std::abs(x) < widths[layer + 1]) return x;
    if (layer == 0) return std::copysign(draw_tail(random), x);
    if (random.draw_uniform(compute_density(widths[layer]), compute_density(widths[layer + 1])) <
        compute_density(x))
      return x;
  }
}

}  // namespace

void draw_gaussian(Random& random, double standard_deviation, std::span<float> samples) {
  static const auto widths = compute_layer_widths();
  for (float& sample : samples)
    sample = static_cast<float>(standard_deviation * draw_standard_normal(random, widths));
}

}  // namespace avrflow
