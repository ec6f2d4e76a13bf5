#include "nodes/contract/limits.hpp"
#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {
namespace {

class Level : public Node {
 public:
  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    window_ = in.window;
    tap_count_ = window_.before + 1 + window_.after;
    if (tap_count_ < 2)
      fail("the input window has {} sample; mean subtraction needs at least 2", tap_count_);
    if (tap_count_ * in.width() > limits::max_channels)
      fail("{} window taps for each of {} channels exceed the limit of {} output channels",
           tap_count_, in.width(), limits::max_channels);
    StreamType type{Kind::signal, in.clock.create_decimated_clock(window_.hop)};
    for (const std::string& name : in.names)
      for (Index k = -window_.before; k <= window_.after; ++k)
        type.names.push_back(fmt::format("{}[{}]", name, k));
    return {.out = {type},
            .before = window_.before,
            .after = window_.after,
            .hop = {window_.hop, 1},
            .pure = true,
            .cost = 3.0 * type.width()};
  }

  void process(const Tick& tick) override {
    const SignalView in = tick.in[0].signal;
    const SignalSpan out = tick.out[0].signal;
    if (tick.frames.empty()) return;
    for (int c = 0; c < in.channels; ++c) {
      const SignalSpan channel_taps{out.at(c * tap_count_, out.range.begin), out.pitch,
                                    static_cast<int>(tap_count_), out.range};
      extract_taps(gap_filler_(in[c]), in.at(c, out.range.begin * window_.hop), channel_taps);
      normalise_taps(channel_taps);
    }
  }

 private:
  /// Subtracts the centre sample from each tap, so a missing centre makes the whole frame missing.
  void extract_taps(GapFiller::FilledSamples x, const float* centres, SignalSpan out) const {
    const Index hop = window_.hop;
    for (int k = 0; k < out.channels; ++k) {
      const float* const tap = (k < window_.before ? x.behind : x.ahead) + k;
      const std::span<float> y = out[k];
      for (Index j = 0; j < std::ssize(y); ++j) y[j] = tap[j * hop] - centres[j * hop];
    }
  }

  /// Subtracts the mean and normalises the sign. The sign is discontinuous at x[n] == x[n - 1],
  /// where a step is least likely. On a tie, the first tap that differs from x[n] sets the sign.
  void normalise_taps(SignalSpan taps) {
    const auto reference_tap = taps[static_cast<int>(std::max<Index>(window_.before - 1, 0))];
    signs_.assign(reference_tap.begin(), reference_tap.end());
    sums_.assign(reference_tap.size(), 0);
    for (int k = 0; k < taps.channels; ++k) {
      const std::span<const float> y = taps[k];
      for (std::size_t j = 0; j < y.size(); ++j) {
        const float tap = y[j];
        const float sign = signs_[j];
        signs_[j] = sign == 0 ? tap : sign;
        sums_[j] += tap;
      }
    }
    for (float& sign : signs_) sign = sign > 0 ? -1 : 1;
    const float inverse_tap_count = 1.0F / static_cast<float>(taps.channels);
    for (int k = 0; k < taps.channels; ++k) {
      const std::span<float> y = taps[k];
      for (std::size_t j = 0; j < y.size(); ++j)
        y[j] = (y[j] - sums_[j] * inverse_tap_count) * signs_[j];
    }
  }

  Window window_;
  Index tap_count_ = 0;
  GapFiller gap_filler_;
  std::vector<float> signs_;
  std::vector<float> sums_;
};

}  // namespace

NodeType level_node() {
  return {
      "level",
      "Normalises the offset and sign of each window, and outputs one channel per tap. Tap k of "
      "the window at frame n is s * (x[n + k] - window mean), where s = -1 if x[n] < x[n - 1] and "
      "s = 1 if x[n] > x[n - 1]. On a tie, the first tap that differs from x[n] replaces x[n - 1]. "
      "The output for a step is thus independent of its offset and direction.",
      {{"windows", {Kind::windows}}},
      {{"signal", {Kind::signal}}},
      make<Level>};
}

}  // namespace avrflow
