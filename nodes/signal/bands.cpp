#include "nodes/contract/limits.hpp"
#include "nodes/math/dsp/spectrum.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class Bands : public Node {
 public:
  Params params() override {
    return {
        param("count", max_band_count_,
              "Maximum number of bands per channel; a short window yields fewer.")
            .between(1, 256),
        param("window", window_,
              "Length of the Hann window, which is centred on the output frame."),
        param("hop", hop_, "Interval between output frames. Defaults to window / 4.").at_least(1),
    };
  }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    const Index window = in.clock.whole_frames(window_);
    if (window < 4 || window > max_window_length)
      fail("window: must be from 4 to {} frames, not {}", max_window_length, window);
    const Index hop = std::max<Index>(1, hop_ ? in.clock.whole_frames(*hop_) : window / 4);
    if (hop > limits::max_window_frames)
      fail("hop: {} frames exceeds the limit of {}", hop, limits::max_window_frames);
    energies_ = BandEnergies(window, hop, max_band_count_);
    if (in.width() * energies_.get_band_count() > limits::max_channels)
      fail("count: {} bands for each of {} channels exceed the limit of {} output channels",
           energies_.get_band_count(), in.width(), limits::max_channels);

    StreamType type{Kind::signal, in.clock.create_decimated_clock(hop)};
    for (const std::string& name : in.names)
      for (int b = 0; b < energies_.get_band_count(); ++b)
        type.names.push_back(fmt::format("{}_band{}", name, b));
    return {.out = {type},
            .before = energies_.get_context_before(),
            .after = energies_.get_context_after(),
            .hop = {hop, 1},
            .pure = true,
            .cost = energies_.estimate_multiply_adds() * in.width(),
            .offset_effect = OffsetEffect::removed};
  }

  void process(const Tick& tick) override {
    energies_.compute_energies(tick.in[0].signal, tick.out[0].signal);
  }

 private:
  static constexpr Index max_window_length = 1 << 17;

  int max_band_count_ = 18;
  Duration window_{256};
  std::optional<Duration> hop_;
  BandEnergies energies_;
};

}  // namespace

NodeType bands_node() {
  return signal_node<Bands>(
      "bands",
      "Computes the log energy of each channel in log-spaced frequency bands. Each output is the "
      "natural logarithm of the summed power of a band's short-time Fourier transform bins.");
}

}  // namespace avrflow
