#include "graphs/tasks/train/statistics/amplitude.hpp"

#include "nodes/math/dsp/normaliser.hpp"
#include "nodes/math/eigen.hpp"

namespace avrflow {

void AmplitudeMeter::add_samples(std::span<const float> samples) {
  const auto x = view_eigen_array(samples);
  const auto count = static_cast<double>(x.size() - x.isNaN().count());
  if (count == 0) return;
  const double block_mean = compute_present_mean(x.cast<double>());
  const Eigen::ArrayXf deviations = x.isNaN().select(0, x - static_cast<float>(block_mean));
  const double shift = block_mean - mean_;
  squared_deviation_sum_ += deviations.cast<double>().square().sum() +
                            shift * shift * sample_count_ * count / (sample_count_ + count);
  sample_count_ += count;
  mean_ += shift * count / sample_count_;
  root_sum_ += deviations.abs().sqrt().sum();
}

Amplitude AmplitudeMeter::get_amplitude() const {
  if (sample_count_ == 0) return {};
  return {mean_, std::sqrt(squared_deviation_sum_ / sample_count_),
          std::pow(root_sum_ / sample_count_, 2) / Normaliser::normal_scale};
}

}  // namespace avrflow
