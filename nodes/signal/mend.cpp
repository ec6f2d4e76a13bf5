#include "nodes/math/dsp/gaps.hpp"
#include "nodes/signal/signal_node.hpp"

namespace avrflow {
namespace {

class Mend : public Node {
 public:
  Params params() override {
    return {param("longest", max_gap_duration_,
                  "Maximum length of an interpolated gap; longer gaps stay missing. Adds to the "
                  "decision delay."),
            param("lead_in", masks_lead_in_,
                  "Mark a constant run at the start of a channel as missing from its 17th sample "
                  "on, so that the step at its end is not detected as an event. A step to another "
                  "constant value is kept if `longest` is at least 4 samples.")};
  }

  Shape prepare(const Context& context) override {
    max_gap_length_ = context.in[0].clock.whole_frames(max_gap_duration_);
    // Resampling spreads a step over 8 samples at the lower of the two rates.
    const Ratio step = context.in[0].clock.step;
    const Index transition_length =
        step == Ratio{} ? 0 : std::max<Index>(8, step.get_inverse().scale_index_ceil(8));
    lead_in_states_.assign(context.in[0].width(), {.transition_length = transition_length});
    return {.out = context.in,
            .before = max_gap_length_,
            .after = max_gap_length_,
            .pure = !masks_lead_in_,
            .passes = max_gap_length_ == 0 && !masks_lead_in_,
            .offset_effect = OffsetEffect::preserved};
  }

  void process(const Tick& tick) override {
    const SignalSpan out = tick.out[0].signal;
    copy_frames(tick.in[0].signal, out);
    for (int c = 0; c < out.channels; ++c) {
      const float* const x = tick.in[0].signal.at(c, out.range.begin);
      for (Range gap = find_next_gap(out[c]); !gap.empty(); gap = find_next_gap(out[c], gap.end))
        interpolate_gap(x, gap, out[c]);
      if (masks_lead_in_) mask_lead_in(lead_in_states_[c], x, out[c]);
    }
  }

 private:
  /// Shorter constant runs also occur at the start of a low-amplitude quantised signal.
  static constexpr Index min_lead_in_length = 16;

  struct LeadInState {
    float initial_value = missing;
    Index constant_count = 0;     ///< The number of samples so far, all equal to `initial_value`.
    Index transition_length = 0;  ///< The number of following samples that belong to the step.
    bool has_ended = false;
  };

  void mask_lead_in(LeadInState& state, const float* x, std::span<float> y) const {
    Index i = 0;
    if (!state.has_ended && state.constant_count > min_lead_in_length) {
      // Fast path for a long constant run: only its last 2 samples need the per-sample check.
      const auto first_change = std::ranges::find_if(
          y, [level = state.initial_value](float v) { return std::islessgreater(v, level); });
      i = std::max<Index>(first_change - y.begin() - 2, 0);
      std::fill_n(y.begin(), i, missing);
    }
    for (; !state.has_ended && i < std::ssize(y); ++i) {
      if (std::isnan(y[i])) continue;
      if (state.constant_count == 0) state.initial_value = y[i];
      state.has_ended = y[i] != state.initial_value;
      if (state.has_ended) break;
      if (++state.constant_count > min_lead_in_length &&
          !is_step_to_constant(x + i, state.initial_value))
        y[i] = missing;
    }
    for (; state.constant_count > min_lead_in_length && state.transition_length > 0 &&
           i < std::ssize(y);
         --state.transition_length)
      y[i++] = missing;
  }

  /// Whether x steps from `initial_value` to another constant, as a noiseless event does.
  bool is_step_to_constant(const float* x, float initial_value) const {
    return max_gap_length_ >= 4 && x[2] == x[3] && x[3] == x[4] &&
           (std::islessgreater(x[1], initial_value) || std::islessgreater(x[2], initial_value));
  }

  /// `gap_part` is the part of a gap within `y`. `x` is indexed like `y`, and includes the context.
  void interpolate_gap(const float* x, Range gap_part, std::span<float> y) const {
    Range gap = gap_part;
    while (gap.size() <= max_gap_length_ && std::isnan(x[gap.begin - 1])) --gap.begin;
    while (gap.size() <= max_gap_length_ && std::isnan(x[gap.end])) ++gap.end;
    if (gap.size() > max_gap_length_) return;
    const double start_value = x[gap.begin - 1];
    const double slope = (x[gap.end] - start_value) / static_cast<double>(gap.size() + 1);
    for (Index i = gap_part.begin; i < gap_part.end; ++i)
      y[i] = static_cast<float>(start_value + slope * static_cast<double>(i - gap.begin + 1));
  }

  Duration max_gap_duration_{2};
  bool masks_lead_in_ = false;
  Index max_gap_length_ = 0;
  std::vector<LeadInState> lead_in_states_;
};

}  // namespace

NodeType mend_node() {
  return signal_node<Mend>("mend", "Fills short gaps of missing samples by linear interpolation.");
}

}  // namespace avrflow
