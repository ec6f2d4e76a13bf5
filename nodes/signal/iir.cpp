#include <numbers>

#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

using std::numbers::pi;

/// (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2), in transposed direct form II. Uses double, because
/// at a low cutoff frequency the poles are too close to 1 for float.
struct BiquadSection {
  double b0 = 0, b1 = 0, b2 = 0, a1 = 0, a2 = 0;
  double state1 = 0, state2 = 0;

  double filter_sample(double x) {
    const double y = b0 * x + state1;
    state1 = (b1 * x + state2) - a1 * y;
    state2 = b2 * x - a2 * y;
    return y;
  }
};

/// Appends the bilinear transform of a Butterworth filter with cutoff `angle` (radians per frame).
void add_butterworth_sections(std::vector<BiquadSection>& sections, int order, double angle,
                              bool high_pass) {
  const double k = std::tan(angle / 2);
  const double sign = high_pass ? -1 : 1;
  for (int i = 0; i < order / 2; ++i) {
    const double damping = 2 * k * std::sin(pi * (2 * i + 1) / (2 * order));
    const double a0 = 1 + damping + k * k;
    const double b = (high_pass ? 1 : k * k) / a0;
    sections.push_back({b, 2 * sign * b, b, 2 * (k * k - 1) / a0, (1 - damping + k * k) / a0});
  }
  const double b = (high_pass ? 1 : k) / (1 + k);
  if (order % 2 == 1) sections.push_back({b, sign * b, 0, (k - 1) / (k + 1)});
}

BiquadSection create_notch_section(double angle, double quality) {
  const double b = 1 / (1 + std::tan(angle / quality / 2));
  return {b, -2 * b * std::cos(angle), b, -2 * b * std::cos(angle), 2 * b - 1};
}

class Iir : public Node {
 public:
  Params params() override {
    return {
        param("low", high_pass_cutoff_, "Cutoff frequency (-3 dB) of the high-pass filter.")
            .in("Hz"),
        param("high", low_pass_cutoff_, "Cutoff frequency (-3 dB) of the low-pass filter.")
            .in("Hz"),
        param("order", order_, "Order of each Butterworth filter.").between(1, 8),
        param("notch", notches_,
              "Centre frequencies of notch filters, such as the mains frequency.")
            .in("Hz"),
        param("quality", quality_,
              "Quality factor of each notch: centre frequency / bandwidth at -3 dB.")
            .between(1, 1000),
    };
  }

  Shape prepare(const Context& context) override {
    if (!high_pass_cutoff_ && !low_pass_cutoff_ && notches_.empty())
      return {.out = context.in, .passes = true};
    if (high_pass_cutoff_ && low_pass_cutoff_ && *high_pass_cutoff_ >= *low_pass_cutoff_)
      fail("low ({}) must be below high ({})", *high_pass_cutoff_, *low_pass_cutoff_);
    if (notches_.size() > 64) fail("notch: {} frequencies exceed the limit of 64", notches_.size());
    const std::optional<double> rate = context.in[0].clock.get_frame_rate();
    if (!rate)
      fail("filter frequencies in Hz need a sample rate, but the recording has none: set {}",
           Setting{"rate"});
    const auto convert_to_radians = [&](const char* name, double frequency_hz) {
      if (frequency_hz < *rate * 1e-7 || frequency_hz >= *rate / 2)
        fail("{}: must be from {:g} Hz to below half the rate, {:g} Hz, not {}", name, *rate * 1e-7,
             *rate / 2, frequency_hz);
      return 2 * pi * frequency_hz / *rate;
    };

    std::vector<BiquadSection> sections;
    if (high_pass_cutoff_)
      add_butterworth_sections(sections, order_, convert_to_radians("low", *high_pass_cutoff_),
                               true);
    if (low_pass_cutoff_)
      add_butterworth_sections(sections, order_, convert_to_radians("high", *low_pass_cutoff_),
                               false);
    for (const double frequency_hz : notches_)
      sections.push_back(create_notch_section(convert_to_radians("notch", frequency_hz), quality_));
    channels_.assign(context.in[0].width(), {sections});
    return {.out = context.in,
            .cost = 5.0 * sections.size() * channels_.size(),
            .offset_effect = high_pass_cutoff_ ? OffsetEffect::removed : OffsetEffect::preserved};
  }

  void process(const Tick& tick) override {
    for (int c = 0; c < std::ssize(channels_); ++c)
      std::ranges::transform(tick.in[0].signal[c], tick.out[0].signal[c].begin(),
                             [&](float x) { return filter_sample(channels_[c], x); });
  }

 private:
  struct ChannelState {
    std::vector<BiquadSection> sections;
    float initial_value = missing;  ///< The first sample since the last gap.
  };

  /// Filters x - initial_value, which starts the filter in steady state and avoids a transient.
  float filter_sample(ChannelState& channel, float x) const {
    if (std::isnan(x)) return channel.initial_value = missing;
    if (std::isnan(channel.initial_value)) {
      channel.initial_value = x;
      for (BiquadSection& section : channel.sections) section.state1 = section.state2 = 0;
    }
    double y = double{x} - channel.initial_value;
    for (BiquadSection& section : channel.sections) y = section.filter_sample(y);
    return static_cast<float>(high_pass_cutoff_ ? y : y + channel.initial_value);
  }

  std::optional<double> high_pass_cutoff_;
  std::optional<double> low_pass_cutoff_;
  int order_ = 2;
  std::vector<double> notches_;
  double quality_ = 30;
  std::vector<ChannelState> channels_;
};

}  // namespace

NodeType iir_node() {
  return signal_node<Iir>("iir",
                          "Applies Butterworth low-pass, high-pass or band-pass filters, and notch "
                          "filters. The filters are causal, so their phase delay is not "
                          "compensated: about 0.11 * order / high seconds for a low-pass filter.");
}

}  // namespace avrflow
