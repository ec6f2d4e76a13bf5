#include "nodes/training/distortion.hpp"

#include "nodes/math/eigen.hpp"

namespace avrflow {

std::pair<float, float> compute_mean_and_deviation(std::span<const float> samples) {
  const auto x = view_eigen_array(samples);
  const float mean = compute_present_mean(x);
  return {mean, std::sqrt(compute_present_mean((x - mean).square()))};
}

SpectralTilt::SpectralTilt(double max_log_gain, double max_period, Random random)
    : coefficient_(
          static_cast<float>(0.7 * std::pow(std::min(9 / max_period, 1.0), random.draw_uniform()))),
      high_gain_(static_cast<float>(std::exp(random.draw_uniform(-max_log_gain, max_log_gain)))) {}

void SpectralTilt::filter_samples(std::span<float> samples) {
  float low_pass = low_pass_;
  const float decay = 1 - coefficient_;
  for (float& x : samples) {
    if (std::isnan(low_pass)) [[unlikely]]
      low_pass = x;
    low_pass = decay * low_pass + coefficient_ * x;
    x = low_pass + high_gain_ * (x - low_pass);
  }
  low_pass_ = low_pass;
}

void ChannelMixer::mix_channels(SignalSpan signal) {
  const SignalSpan standardised = standardised_.reset_range(signal.channels, signal.range);
  for (int c = 0; c < signal.channels; ++c) {
    if (c == std::ssize(means_)) {
      const auto [mean, deviation] = compute_mean_and_deviation(signal[c]);
      means_.push_back(mean);
      deviations_.push_back(deviation);
    }
    const auto x = view_eigen_array(signal[c]);
    view_eigen_array(standardised[c]) =
        x.isNaN().select(0, x - means_[c]) * (deviations_[c] > 0 ? 1 / deviations_[c] : 0);
  }
  Random random = random_;
  const double weight = amount_ / std::sqrt(std::max(signal.channels - 1, 1));
  for (int c = 0; c < signal.channels; ++c)
    for (int other = 0; other < signal.channels; ++other)
      if (other != c)
        view_eigen_array(signal[c]) +=
            static_cast<float>(weight * random.draw_normal() * deviations_[c]) *
            view_eigen_array(standardised[other]);
}

void EventScaler::scale_events(SignalSpan signal, std::span<const Event> labels) {
  const Index length = 2 * radius_ + 1;
  if (label_count_ == 0) fill_signal(waveform_sums_.reset_range(signal.channels, {0, length}), 0);
  const SignalSpan sums = waveform_sums_.get_span();
  const auto get_window = [&](const Event& label) {
    return Range{label.sample - radius_, label.sample + radius_ + 1};
  };
  for (const Event& label : labels) {
    if (get_window(label).clip_to_range(signal.range).size() < length) continue;
    for (int c = 0; c < signal.channels; ++c) {
      const auto x = view_eigen_array(signal.slice_frames(get_window(label))[c]);
      if (x.allFinite())
        view_eigen_array(sums[c]) += x - Eigen::ArrayXf::LinSpaced(length, x[0], x[length - 1]);
    }
    ++label_count_;
  }
  for (int c = 0; c < signal.channels && label_count_ > 0; ++c) {
    const double log_gain =
        max_log_gain_ * (random_[-1].draw_uniform(-0.7, 0.5) + random_[c].draw_uniform(-0.4, 0.3));
    const auto weight =
        static_cast<float>(((random_[c][0].draw_bernoulli(0.5) ? -1 : 1) * std::exp(log_gain) - 1) /
                           static_cast<double>(label_count_));
    for (const Event& label : labels) {
      const Range window = get_window(label).clip_to_range(signal.range);
      view_eigen_array(signal.slice_frames(window)[c]) +=
          weight *
          view_eigen_array(sums.renumber_frames(label.sample - radius_).slice_frames(window)[c]);
    }
  }
}

}  // namespace avrflow
