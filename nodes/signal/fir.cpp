#include "nodes/math/dsp/fir.hpp"

#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class FirFilter : public Node {
 public:
  Params params() override {
    return {
        param("taps", taps_, "Impulse response: y[n] = sum over k of taps[k] * x[n + ahead - k].")
            .between(-1e30, 1e30)
            .required(),
        param("ahead", ahead_,
              "Look-ahead in frames, which compensates for the filter's delay. Defaults to "
              "floor((tap count - 1) / 2), the group delay of symmetric taps; 0 gives a causal "
              "filter.")
            .at_least(0),
    };
  }

  Shape prepare(const Context& context) override {
    const Index tap_count = std::ssize(taps_);
    if (tap_count == 0) fail("taps: expected at least one coefficient, not an empty list");
    const Index ahead = ahead_.value_or((tap_count - 1) / 2);
    if (ahead >= tap_count) fail("ahead: must be less than the {} taps, not {}", tap_count, ahead);
    fir_ = Fir(taps_, ahead);
    return {.out = context.in,
            .before = fir_.get_context_before(),
            .after = fir_.get_context_after(),
            .pure = true,
            .passes = tap_count == 1 && taps_[0] == 1,
            .cost = static_cast<double>(tap_count * context.in[0].width()),
            .offset_effect = std::reduce(taps_.begin(), taps_.end()) == 0
                                 ? OffsetEffect::removed
                                 : OffsetEffect::preserved};
  }

  void process(const Tick& tick) override {
    fir_.filter_signal(tick.in[0].signal, tick.out[0].signal);
  }

 private:
  std::vector<double> taps_;
  std::optional<Index> ahead_;
  Fir fir_;
};

}  // namespace

NodeType fir_node() {
  return signal_node<FirFilter>("fir",
                                "Applies an FIR filter to each channel, with delay compensation.");
}

}  // namespace avrflow
