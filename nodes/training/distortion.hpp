// Random changes to a signal that imitate other sensors and subjects, and keep its events.
#pragma once

#include "nodes/contract/stream.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

/// A first-order shelving filter with a random corner and gain, for one channel.
class SpectralTilt {
 public:
  /// The corner's period is at most `max_period` samples.
  SpectralTilt(double max_log_gain, double max_period, Random random);

  void filter_samples(std::span<float> samples);

 private:
  float coefficient_;
  float high_gain_;
  float low_pass_ = missing;
};

/// Adds a random combination of the other channels to each channel.
class ChannelMixer {
 public:
  ChannelMixer(double amount, Random random) : amount_(amount), random_(random) {}

  /// The first call measures each channel's offset and scale, so that channels may differ in units.
  void mix_channels(SignalSpan signal);

 private:
  double amount_;
  Random random_;
  std::vector<float> means_;
  std::vector<float> deviations_;
  Signal standardised_;
};

/// Changes the amplitude and the sign of the events relative to the rest of the signal, by adding a
/// multiple of their mean waveform. Imprecise labels blur that mean, so then it has little effect.
class EventScaler {
 public:
  EventScaler(double max_log_gain, Index radius, Random random)
      : max_log_gain_(max_log_gain), radius_(radius), random_(random) {}

  void scale_events(SignalSpan signal, std::span<const Event> labels);

 private:
  double max_log_gain_;
  Index radius_;
  Random random_;
  Signal waveform_sums_;
  Index label_count_ = 0;
};

/// The mean and the standard deviation of the samples that are not missing; 0 if there are none.
std::pair<float, float> compute_mean_and_deviation(std::span<const float> samples);

}  // namespace avrflow
