#include "nodes/signal/resampling.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class Decimate : public Resampling {
 public:
  Params params() override {
    return {param("factor", factor_, "Decimation factor: output rate = input rate / factor.")
                .between(1, 50'000)
                .required()};
  }

  Shape prepare(const Context& context) override {
    if (factor_ == 1) return {.out = context.in, .passes = true};
    StreamType type = context.in[0];
    type.clock = type.clock.create_decimated_clock(factor_);
    // Passband up to 0.6 * the output Nyquist frequency; 50 dB attenuation above Nyquist.
    return prepare_resampler(type, {factor_, 1}, 10, 0.8);
  }

 private:
  Index factor_ = 1;
};

}  // namespace

NodeType decimate_node() {
  return signal_node<Decimate>(
      "decimate", "Applies an anti-aliasing filter and downsamples by an integer factor.");
}

}  // namespace avrflow
