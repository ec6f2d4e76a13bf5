// The parameters of the find_intervals node.
#pragma once

#include "nodes/math/risk/calibration.hpp"

namespace avrflow {

struct IntervalSettings {
  std::vector<double> level{0.5};
  std::optional<std::vector<Calibration>> calibration;
  bool boundaries = false;
  std::vector<int> groups;
  std::vector<Duration> min_length{{0}};
  Duration zone;
  Duration ahead{256};
  double gain = 1;
  double bias = 0;
  double penalty = 0;

  Params params();
};

}  // namespace avrflow
