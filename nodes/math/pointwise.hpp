// Element-wise functions of samples.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace avrflow {

enum class Function { identity, abs, square, sqrt, negate, sign, log, exp, tanh, asinh };

inline std::vector<std::string> names(Function /*unused*/) {
  return {"identity", "abs", "square", "sqrt", "negate", "sign", "log", "exp", "tanh", "asinh"};
}

/// clamp(gain * function(x) + offset, low, high). Missing samples stay missing.
struct Pointwise {
  Function function;
  float gain;
  float offset;
  float low;
  float high;

  /// `in` must view a Signal: vector loads read past its end.
  void transform_samples(std::span<const float> in, std::span<float> out) const;
};

}  // namespace avrflow
