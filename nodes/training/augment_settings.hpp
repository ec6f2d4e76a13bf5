// The parameters of the augment node.
#pragma once

#include "nodes/contract/limits.hpp"
#include "nodes/contract/param.hpp"

namespace avrflow {

struct AugmentSettings {
  static constexpr Index max_segment_length = limits::max_window_frames / 8;

  Index seed = 1;
  std::vector<double> flip{0};
  double stretch = 0;
  double gain = 0;
  double tilt = 0;
  double mix = 0;
  double event_gain = 0;
  double amplify = 0;
  double noise = 0;
  std::optional<double> noise_slope;
  double noisy = 0.5;
  std::vector<Path> noise_files;
  double background = 0;
  double cut = 0;
  double transient = 0;
  double pieces = 0;
  Duration segment{1024};

  Params params();
};

}  // namespace avrflow
