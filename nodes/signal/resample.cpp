#include "nodes/signal/resampling.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class Resample : public Resampling {
 public:
  Params params() override {
    return {
        param("rate", rate_, "Output sample rate.").between(1e-9, 1e12).in("Hz").required(),
        param("reach", kernel_half_length_,
              "Half-length of the interpolation kernel, in samples at the lower of the two rates. "
              "A longer kernel has a narrower transition band, and adds to the decision delay.")
            .between(2, 64),
    };
  }

  Shape prepare(const Context& context) override {
    StreamType type = context.in[0];
    const std::optional<double> input_rate = type.clock.get_frame_rate();
    if (!input_rate)
      fail(
          "resampling to {} Hz needs a sample rate, but the recording has none: set {} for the "
          "recording",
          rate_, Setting{"rate"});
    type.clock.stride = 1;
    const double factor = *input_rate / rate_;
    if (std::abs(factor - 1) <= 1e-9) return {.out = {type}, .passes = true};
    if (factor < 1.0 / max_upsampling_factor || factor > max_downsampling_factor)
      fail(
          "cannot resample from {} Hz to {} Hz: the output rate must be at most {} times the input "
          "rate, and at least 1/{} of it",
          *input_rate, rate_, max_upsampling_factor, max_downsampling_factor);

    const Ratio hop = find_nearest_ratio(factor);
    const Ratio step = type.clock.step;
    if (1.0 * step.num * step.den * hop.num * hop.den > 0x1p62)
      fail(
          "rate: the cumulative resampling ratio for {} Hz overflows 64-bit positions; resample "
          "once, directly from the recording",
          rate_);
    type.clock.step = step * hop;
    return prepare_resampler(type, hop, kernel_half_length_);
  }

 private:
  static constexpr int max_upsampling_factor = 256;
  static constexpr int max_downsampling_factor = 65'536;

  double rate_ = 0;
  Index kernel_half_length_ = 4;
};

}  // namespace

NodeType resample_node() {
  return signal_node<Resample>("resample",
                               "Converts the sample rate with a Kaiser-windowed sinc filter. Event "
                               "positions remain sample indices of the original recording.");
}

}  // namespace avrflow
