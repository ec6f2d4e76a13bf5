#include <array>

#include "nodes/contract/limits.hpp"
#include "nodes/math/dsp/fir.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

enum class Operator { canny, sarkar_boyer, boie_cox, petrou_kittler, spacek, shen_castan };

std::vector<std::string> names(Operator /*unused*/) {
  return {"canny", "sarkar_boyer", "boie_cox", "petrou_kittler", "spacek", "shen_castan"};
}

double compute_gaussian(double x) { return std::exp(-x * x / 2); }

/// The functional form shared by the operators with finite support.
double compute_damped_sinusoids(double x, const std::array<double, 4>& k) {
  return std::exp(x) * (k[0] * std::sin(x) + k[1] * std::cos(x)) +
         std::exp(-x) * (k[2] * std::sin(x) + k[3] * std::cos(x));
}

/// One half of an operator's antisymmetric kernel. Distances are in units of its scale.
struct KernelProfile {
  double default_scale;  ///< In frames; tuned on the steps from `generate`.
  double extent;         ///< Beyond this distance the weight is 0, or about 1e-4 of its peak.
  double (*weight)(double distance, double frame);
};

/// In the order of Operator.
constexpr std::array<KernelProfile, 6> profiles{{
    {1.9, 5, [](double u, double /*frame*/) { return u * compute_gaussian(u); }},
    {0.95, 14, [](double u, double /*frame*/) { return (u + 0.656 * u * u) * std::exp(-u); }},
    {1.9, 5,
     [](double u, double frame) {
       return compute_gaussian(u - frame / 2) - compute_gaussian(u + frame / 2);
     }},
    {5, 1,
     [](double u, double /*frame*/) {
       return compute_damped_sinusoids(-5 * 0.58 * u, {-1.26595, -1.87745, 0.07908, 0.04006}) +
              0.92776 + 0.90962 * std::exp(-5 * u);
     }},
    {5.25, 1,
     [](double u, double /*frame*/) {
       return compute_damped_sinusoids(-u, {-13.3816, 2.7953, 0.0542, -3.7953}) + 1;
     }},
    {2.75, 10, [](double u, double /*frame*/) { return std::exp(-u); }},
}};

/// Antisymmetric about half a frame before the output; the peak response to a unit step is 1.
Fir create_step_filter(const KernelProfile& profile, double scale) {
  const auto half_length = static_cast<Index>(std::ceil(profile.extent * scale - 0.5));
  if (half_length <= 1) return {std::array{1.0, -1.0}, 0};
  std::vector<double> half_kernel(half_length);
  for (Index k = 0; k < half_length; ++k)
    half_kernel[k] = profile.weight((k + 0.5) / scale, 1 / scale);
  const double sum = std::accumulate(half_kernel.begin(), half_kernel.end(), 0.0);
  std::vector<double> taps(2 * half_length);
  for (Index k = 0; k < half_length; ++k) {
    taps[half_length - 1 - k] = half_kernel[k] / sum;
    taps[half_length + k] = -half_kernel[k] / sum;
  }
  return {taps, half_length - 1};
}

class Edge : public Node {
 public:
  Params params() override {
    return {
        param("operator", operator_, "The edge operator, which determines the filter kernel."),
        param("scale", scale_,
              "Kernel scale. A larger scale suppresses more noise, but resolves adjacent steps "
              "less well. Defaults, in frames: canny 1.9, sarkar_boyer 0.95, boie_cox 1.9, "
              "petrou_kittler 5, spacek 5.25, shen_castan 2.75."),
    };
  }

  Shape prepare(const Context& context) override {
    const KernelProfile& profile = profiles.at(static_cast<std::size_t>(operator_));
    const double scale =
        scale_ ? context.in[0].clock.convert_to_frames(*scale_) : profile.default_scale;
    if (2 * profile.extent * scale > limits::max_window_frames)
      fail("scale: {:g} frames gives a filter length of {:g}, which exceeds the limit of {} frames",
           scale, 2 * profile.extent * scale, limits::max_window_frames);
    fir_ = create_step_filter(profile, scale);
    return {.out = context.in,
            .before = fir_.get_context_before(),
            .after = fir_.get_context_after(),
            .pure = true,
            .cost = 2.0 * fir_.get_context_before() * context.in[0].width(),
            .offset_effect = OffsetEffect::removed};
  }

  void process(const Tick& tick) override {
    const SignalSpan out = tick.out[0].signal;
    fir_.filter_signal(tick.in[0].signal, out);
    for (int c = 0; c < out.channels; ++c)
      for (float& response : out[c]) response = std::abs(response);
  }

 private:
  Operator operator_ = Operator::canny;
  std::optional<Duration> scale_;
  Fir fir_;
};

}  // namespace

NodeType edge_node() {
  return signal_node<Edge>(
      "edge",
      "Applies a classical step edge detector, typically followed by `threshold`. The output is "
      "the absolute filter response, which peaks at the first sample after a step with a value "
      "equal to the step height.");
}

}  // namespace avrflow
