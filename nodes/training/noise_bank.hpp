// Noise tables for augmentation, each with mean 0 and variance 1.
#pragma once

#include <span>

#include "nodes/contract/job.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

class NoiseBank : public PersistentState {
 public:
  /// Generates synthetic noise in bands from a period of `max_period` samples up to white noise,
  /// and loads each channel of `files`, resampled to `rate`.
  NoiseBank(double max_period, const std::vector<Path>& files, std::optional<double> rate);

  /// Returns `length` samples from a random table, or fewer if that table is shorter. Recorded
  /// noise, if there is any, is selected with probability 0.75.
  std::span<const float> draw_noise(Index length, Random& random) const;

 private:
  std::vector<std::vector<float>> synthetic_tables_;
  std::vector<std::vector<float>> recorded_tables_;
};

}  // namespace avrflow
