// Random numbers as a function of (seed, index), independent of platform and block size.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace avrflow {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix_bits(seed)) {}

  /// Returns an independent generator for `index`, such as a sample or pass index.
  Random operator[](std::int64_t index) const {
    return Random(state_ ^ mix_bits(static_cast<std::uint64_t>(index) + golden_gamma));
  }

  std::uint64_t draw_bits() { return mix_bits(state_ += golden_gamma); }
  /// In [0, 1).
  double draw_uniform() { return static_cast<double>(draw_bits() >> 11) * 0x1p-53; }
  double draw_uniform(double low, double high) { return low + (high - low) * draw_uniform(); }
  /// In [0, count).
  std::int64_t draw_index(std::int64_t count) {
    return static_cast<std::int64_t>(draw_uniform() * static_cast<double>(count));
  }
  bool draw_bernoulli(double probability) { return draw_uniform() < probability; }
  double draw_normal() {
    const double radius = std::sqrt(-2 * std::log(1 - draw_uniform()));
    return radius * std::cos(2 * std::numbers::pi * draw_uniform());
  }

 private:
  static constexpr std::uint64_t golden_gamma = 0x9E3779B97F4A7C15;

  /// The output function of SplitMix64.
  static std::uint64_t mix_bits(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

}  // namespace avrflow
