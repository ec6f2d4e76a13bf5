// The parameters of the train node.
#pragma once

#include "nodes/math/dsp/peaks.hpp"
#include "nodes/math/intervals/interval_settings.hpp"
#include "nodes/math/learning/optimiser.hpp"
#include "nodes/math/network/network_settings.hpp"
#include "nodes/math/risk/loss.hpp"

namespace avrflow {

struct RiskSettings {
  Duration tolerance;
  Costs costs;

  Params params();
};

struct LossSettings {
  LossType form = LossType::sum;
  double until = 1;
  std::optional<Duration> radius;
  std::optional<double> miss;
  std::optional<double> false_alarm;
  std::optional<double> multiple;
  std::optional<std::vector<double>> displacement;
  double centring = 0;
  double inside = 0.25;

  Params params();
};

struct TrainSettings {
  NetworkSettings network;
  RiskSettings risk;
  std::vector<LossSettings> loss{{}};
  OptimiserSettings optimiser;
  PeakSettings threshold;
  IntervalSettings find_intervals;
  Index seed = 1;
  std::optional<double> initial;
  Index steps = 1500;
  Index first_step = 0;
  int passes = 1;
  int crops = 16;
  Index crop = 128;
  double balance = 0.5;
  double hard = 0;
  double dropout = 0;
  double average = 0.02;
  std::vector<int> validate;
  double refit = 0.25;
  Index memory = 256;
  bool online = false;
  Index history = 16384;
  Path save;

  Params params();
};

}  // namespace avrflow
