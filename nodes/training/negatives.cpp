#include "nodes/training/negatives.hpp"

#include <bit>
#include "nodes/math/eigen.hpp"
#include "nodes/training/distortion.hpp"

namespace avrflow {

NoiseColour NoiseColour::draw(Random& random) {
  NoiseColour colour{std::clamp(random.draw_uniform(-0.8, 1.4), 0.0, 1.0)};
  colour.slope = std::max(random.draw_uniform(-1, 1), 0.0) * (1 - colour.exponent);
  if (random.draw_bernoulli(0.6)) colour.corner = std::pow(0.05, random.draw_uniform());
  colour.order = std::pow(8, random.draw_uniform());
  return colour;
}

NegativeGenerator::NegativeGenerator(Index max_length)
    : buffer_(std::bit_ceil(static_cast<std::size_t>(max_length))),
      spectrum_(buffer_.size() / 2 + 1) {
  // The first transform in each direction allocates its plan.
  fft_.fwd(spectrum_.data(), buffer_.data(), std::ssize(buffer_));
  fft_.inv(buffer_.data(), spectrum_.data(), std::ssize(buffer_));
}

void NegativeGenerator::replace_with_surrogate(std::span<float> samples, const NoiseColour& colour,
                                               Random random) {
  auto x = view_eigen_array(samples);
  const auto [mean, deviation] = compute_mean_and_deviation(samples);
  std::ranges::fill(buffer_, 0);
  auto head = view_eigen_array(std::span(buffer_).first(samples.size()));
  if (deviation > 0) head = x.isNaN().select(0, (x - mean) / deviation);
  fft_.fwd(spectrum_.data(), buffer_.data(), std::ssize(buffer_));
  for (double index = 0; std::complex<float> & bin : spectrum_) {
    const double frequency = std::max(index++, 1.0) / static_cast<double>(spectrum_.size());
    const double power = std::pow(std::norm(bin) + 1e-9, colour.exponent) *
                         std::pow(frequency, -2 * colour.slope) /
                         (1 + std::pow(frequency / colour.corner, 2 * colour.order));
    const double amplitude = std::sqrt(-power * std::log(1 - random.draw_uniform()));
    bin = std::polar(static_cast<float>(amplitude),
                     static_cast<float>(2 * std::numbers::pi * random.draw_uniform()));
  }
  spectrum_[0] = 0;
  fft_.inv(buffer_.data(), spectrum_.data(), std::ssize(buffer_));
  x = head / std::sqrt(head.square().mean());
}

void NegativeGenerator::replace_with_line(std::span<float> samples, Random random) {
  auto x = view_eigen_array(samples);
  if (x.size() < 3 || x.isNaN().any()) return;
  auto differences = view_eigen_array(std::span(buffer_).first(samples.size() - 1));
  differences = (x.tail(x.size() - 1) - x.head(x.size() - 1)).abs();
  const auto quartile = differences.begin() + differences.size() / 4;
  std::nth_element(differences.begin(), quartile, differences.end());
  // For white noise, the lower quartile of the differences is 0.45 standard deviations.
  const double deviation = *quartile / 0.45 * random.draw_uniform(0.3, 1);
  x = Eigen::ArrayXf::LinSpaced(x.size(), samples.front(), samples.back());
  for (float& sample : samples.subspan(1, samples.size() - 2))
    sample += static_cast<float>(deviation * random.draw_normal());
}

}  // namespace avrflow
