#include "nodes/math/intervals/interval_settings.hpp"

namespace avrflow {

Params IntervalSettings::params() {
  return {
      param("level", level, "The minimum score of an interval: one value, or one per class."),
      param("calibration", calibration,
            "Maps an interval's mean input to a probability, which is then the score: one mapping, "
            "or one per class."),
      param("boundaries", boundaries,
            "The input has two more channels per class: after those of all classes come the "
            "probabilities of their starts, and then of their ends."),
      param("groups", groups,
            "A number for each class, or one for all. Classes with the same number exclude each "
            "other. By default all are independent."),
      param("min_length", min_length,
            "The minimum length of an interval: one value, or one per class. At most half of "
            "`ahead` applies."),
      param("zone", zone,
            "The half-width of the window over which the probability of a boundary is summed."),
      param("ahead", ahead,
            "The look-ahead: a boundary is decided after at most this much more input."),
      param("gain", gain, "The weight of each frame's log odds of being inside an interval.")
          .between(1e-6, 1e6),
      param("bias", bias,
            "Added to those log odds. A positive value gives more and longer intervals.")
          .between(-100, 100),
      param("penalty", penalty,
            "The cost of each start and end. A larger value gives fewer intervals.")
          .between(-100, 1e6),
  };
}

}  // namespace avrflow
