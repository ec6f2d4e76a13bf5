#include <queue>

#include "nodes/contract/job.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/fir.hpp"
#include "nodes/math/gaussian.hpp"

namespace avrflow {
namespace {

enum class SignalShape { pulses, steps };

std::vector<std::string> names(SignalShape /*unused*/) { return {"pulses", "steps"}; }

constexpr Index min_pulse_separation = 4;  ///< Minimum number of samples between two pulses.

/// Generates the true events in order.
struct EventSequence {
  SignalShape shape = SignalShape::pulses;
  double mean_interval = 0;
  Random random{0};
  Index sample = 0;
  float value = 0;           ///< The pulse amplitude, or the level after the step.
  float previous_value = 0;  ///< The value of the previous event.

  void advance_event() {
    const Index min_separation = shape == SignalShape::pulses ? min_pulse_separation : 0;
    const double event_probability = 1 / (mean_interval - min_separation);
    sample +=
        min_separation + 1 +
        static_cast<Index>(std::log1p(-random.draw_uniform()) / std::log1p(-event_probability));
    previous_value = value;
    value = static_cast<float>(shape == SignalShape::pulses ? random.draw_uniform()
                                                            : random.draw_normal());
  }
};

/// A Gaussian kernel with a standard deviation of 2 samples, normalised to sum 1.
Fir create_smoothing_filter() {
  constexpr int half_length = 8;
  std::vector<double> taps;
  for (int k = -half_length; k <= half_length; ++k) taps.push_back(std::exp(-k * k / 8.0));
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
  return {taps, half_length};
}

class Generate : public Source {
 public:
  Params params() override {
    return {
        param("shape", shape_,
              "`pulses`: one-sample pulses with amplitudes uniform in [0, 1), in noise smoothed by "
              "a Gaussian kernel (standard deviation 2 samples). `steps`: constant segments with "
              "standard normal levels, in white noise."),
        param("length", length_, "Length of the recording."),
        param("seed", seed_, "Random seed. The signal does not depend on `jitter`."),
        param("jitter", jitter_,
              "Maximum label position error: each label is shifted by an integer uniform in "
              "[-jitter, jitter] samples."),
        param("noise", noise_,
              "Standard deviation of the white Gaussian noise. Defaults to 1 (before smoothing) "
              "for pulses, and 0.3 for steps.")
            .between(0, 1e6),
        param("gap", mean_interval_,
              "Mean interval between events. Defaults to 10 samples for pulses, and 20 for steps."),
        param("rate", rate_, "Sample rate. By default the recording has none.")
            .between(1e-9, 1e12)
            .in("Hz"),
        param("directions", directions_, "Label each step as `down` or `up`."),
        param("fresh", varies_per_pass_, "Generate a different signal in each training pass."),
    };
  }

  Shape prepare(const Context& context) override {
    const bool has_pulses = shape_ == SignalShape::pulses;
    const Clock clock{rate_};
    end_ = clock.whole_frames(length_);
    max_jitter_ = clock.whole_frames(jitter_);
    const double mean_interval = mean_interval_ ? clock.convert_to_frames(*mean_interval_)
                                 : has_pulses   ? 10
                                                : 20;
    const Index min_interval = has_pulses ? min_pulse_separation + 1 : 1;
    if (mean_interval < min_interval || mean_interval > 1e12)
      fail("gap: must be from {} to 1e12 samples, not {}", min_interval, mean_interval);
    if (max_jitter_ > limits::max_window_frames)
      fail("jitter: {} samples exceeds the limit of {}", max_jitter_, limits::max_window_frames);
    if (directions_ && has_pulses) fail("directions: requires shape steps, not pulses");

    const Random random = Random(seed_)[varies_per_pass_ ? context.job.pass_index : 0];
    signal_events_ = {shape_, mean_interval, random[0]};
    signal_events_.value = static_cast<float>(signal_events_.random.draw_normal());
    signal_events_.advance_event();
    label_events_ = signal_events_;
    jitter_random_ = random[1];
    noise_random_ = random[2];
    noise_deviation_ = noise_.value_or(has_pulses ? 1 : 0.3);
    if (has_pulses) {
      smoothing_filter_ = create_smoothing_filter();
      draw_gaussian(noise_random_, noise_deviation_,
                    noise_history_.reset_range(1, {-smoothing_filter_.get_context_before(),
                                                   smoothing_filter_.get_context_after()})[0]);
    }

    std::vector<std::string> classes{has_pulses ? "pulse" : "step"};
    if (directions_) classes = {"down", "up"};
    return {.out = {{Kind::signal, clock, {"signal"}}, {Kind::events, clock, classes}}};
  }

  SupplyResult supply_frames(Range frames, std::span<const Output> out) override {
    frames = frames.clip_to_range({0, end_});
    if (!frames.empty()) {
      const SignalSpan signal = out[0].signal.slice_frames(frames);
      shape_ == SignalShape::pulses ? generate_pulses(signal) : generate_steps(signal);
      append_labels(frames.end, *out[1].events);
    }
    return {.frame_count = frames.size(), .has_ended = frames.end >= end_};
  }

 private:
  void generate_pulses(SignalSpan signal) {
    const Range frames = signal.range;
    const Index ahead = smoothing_filter_.get_context_after();
    const SignalSpan white_noise =
        white_noise_.reset_range(1, {frames.begin - ahead, frames.end + ahead});
    copy_frames(noise_history_.get_view(), white_noise);
    draw_gaussian(noise_random_, noise_deviation_,
                  white_noise.slice_frames({frames.begin + ahead, frames.end + ahead})[0]);
    copy_frames(white_noise,
                noise_history_.reset_range(1, {frames.end - ahead, frames.end + ahead}));
    smoothing_filter_.filter_signal(white_noise, signal);
    for (; signal_events_.sample < frames.end; signal_events_.advance_event())
      *signal.at(0, signal_events_.sample) += signal_events_.value;
  }

  void generate_steps(SignalSpan signal) {
    draw_gaussian(noise_random_, noise_deviation_, signal[0]);
    for (Index i = signal.range.begin; i < signal.range.end; ++i) {
      if (i == signal_events_.sample) signal_events_.advance_event();
      *signal.at(0, i) += signal_events_.previous_value;
    }
  }

  /// Appends the labels before `end`. With jitter, their events may lie at or after `end`.
  void append_labels(Index end, std::vector<Event>& labels) {
    for (; label_events_.sample < std::min(end + max_jitter_, end_);
         label_events_.advance_event()) {
      const Index shifted =
          label_events_.sample + jitter_random_.draw_index(2 * max_jitter_ + 1) - max_jitter_;
      pending_labels_.emplace(std::clamp<Index>(shifted, 0, end_ - 1),
                              directions_ && label_events_.value > label_events_.previous_value);
    }
    for (; !pending_labels_.empty() && pending_labels_.top().first < end; pending_labels_.pop())
      labels.push_back(
          {.sample = pending_labels_.top().first, .label = pending_labels_.top().second});
  }

  SignalShape shape_ = SignalShape::pulses;
  Duration length_{10'000};
  Index seed_ = 0;
  Duration jitter_;
  std::optional<double> noise_;
  std::optional<Duration> mean_interval_;
  std::optional<double> rate_;
  bool directions_ = false;
  bool varies_per_pass_ = false;

  using Label = std::pair<Index, int>;
  Index end_ = 0;
  Index max_jitter_ = 0;
  double noise_deviation_ = 0;
  EventSequence signal_events_;  ///< At the next event to add to the signal.
  EventSequence label_events_;   ///< At the next event to label.
  Random jitter_random_{0};
  Random noise_random_{0};
  std::priority_queue<Label, std::vector<Label>, std::greater<>> pending_labels_;
  Fir smoothing_filter_;
  Signal white_noise_;
  Signal noise_history_;
};

}  // namespace

NodeType generate_node() {
  return {"generate",
          "Generates a synthetic signal of pulses or steps in noise, and its labels.",
          {},
          {{"signal", {Kind::signal}}, {"truth", {Kind::events}}},
          make<Generate>};
}

}  // namespace avrflow
