#include <cmath>

#include "nodes/contract/limits.hpp"
#include "nodes/events/ignored.hpp"
#include "nodes/math/dsp/fir.hpp"
#include "nodes/math/dsp/wave_selector.hpp"

namespace avrflow {
namespace {

/// The negated second derivative of a Gaussian. Its response to a constant or a ramp is 0.
Fir create_ricker_filter(double width) {
  const auto half_length = static_cast<Index>(std::ceil(4 * width));
  std::vector<double> taps;
  for (Index k = -half_length; k <= half_length; ++k) {
    const double u = static_cast<double>(k) / width;
    taps.push_back((1 - u * u) * std::exp(-u * u / 2));
  }
  const double mean = std::accumulate(taps.begin(), taps.end(), 0.0) / std::ssize(taps);
  for (double& tap : taps) tap -= mean;
  return {taps, half_length};
}

class Snap : public Node {
 public:
  Params params() override {
    return {
        param("within", within_, "Maximum distance by which an event is moved.").required(),
        param("width", width_,
              "Half-width of the peak to match: the distance from the centre of the Ricker wavelet "
              "to its zero crossings. The kernel is (1 - u^2) * exp(-u^2 / 2), with u = t / width.")
            .required(),
        param("templates", template_count_,
              "The number of recent event shapes to remember. If positive, an event with several "
              "peaks of similar "
              "strength moves to the same one as earlier events of its shape, and its position is "
              "interpolated between samples. Events with a score below 0.5 are not remembered.")
            .between(0, 64),
    };
  }

  Shape prepare(const Context& context) override {
    const StreamType& signal = context.in[1];
    if (signal.width() != 1)
      fail("expected an input signal with 1 channel, not {}", signal.width());
    const double width = signal.clock.convert_to_frames(width_);
    if (width < 0.5 || 8 * width > limits::max_window_frames)
      fail("width: must be from 0.5 to {} frames, not {:g}", limits::max_window_frames / 8, width);
    filter_ = create_ricker_filter(width);
    max_distance_ = signal.clock.whole_frames(within_);
    step_ = signal.clock.step;
    if (template_count_ > 0) selectors_.assign(context.in[0].width(), {template_count_, width});
    response_radius_ = max_distance_ + (selectors_.empty() ? 0 : selectors_[0].get_context());
    return {.out = {context.in[0]},
            .before = response_radius_ + filter_.get_context_before(),
            .after = response_radius_ + filter_.get_context_after(),
            .lag = max_distance_,
            .reaches_events = false,
            .offset_effect = OffsetEffect::removed};
  }

  void process(const Tick& tick) override {
    for (const Event& event : tick.in[0].events) {
      const SignalSpan response = compute_response(tick.in[1].signal, event.sample);
      insert_event(selectors_.empty() ? move_to_strongest_peak(event, response)
                                      : move_to_usual_wave(event, response));
    }
    // Buffer each event while a later event could still be moved to the same sample.
    const Index final_before = step_.scale_index_floor(tick.frames.end - max_distance_);
    const auto first_pending =
        tick.last ? pending_events_.end()
                  : std::ranges::lower_bound(pending_events_, final_before, {}, &Event::sample);
    tick.out[0].events->insert(tick.out[0].events->end(), pending_events_.begin(), first_pending);
    pending_events_.erase(pending_events_.begin(), first_pending);
    propagate_ignored_ranges(tick, step_);
    ignore_gaps(tick, tick.in[1].signal, step_);
  }

 private:
  SignalSpan compute_response(SignalView signal, Index sample) {
    const Index event_frame = step_.get_inverse().scale_index_floor(sample);
    const Range range{event_frame - response_radius_, event_frame + response_radius_ + 1};
    const Range input_range{range.begin - filter_.get_context_before(),
                            range.end + filter_.get_context_after()};
    // Subtract the offset, so that rounding errors do not depend on it.
    const float offset = *signal.at(0, event_frame);
    std::ranges::transform(signal.slice_frames(input_range)[0],
                           window_.reset_range(1, input_range).data,
                           [offset](float x) { return x - offset; });
    const SignalSpan response = response_.reset_range(1, range);
    filter_.filter_signal(window_.get_view(), response);
    return response;
  }

  Event move_to_strongest_peak(Event event, SignalSpan response) const {
    auto magnitudes = view_eigen_array(response[0]);
    magnitudes = magnitudes.abs();
    const float max_magnitude = magnitudes.maxCoeff<Eigen::PropagateNumbers>();
    if (!(max_magnitude > magnitudes[max_distance_])) return event;
    return {step_.scale_index_nearest(
                response.range.begin +
                (std::ranges::find(response[0], max_magnitude) - response[0].begin())),
            event.score, event.label};
  }

  Event move_to_usual_wave(Event event, SignalView response) {
    const auto position = selectors_[event.label].select_wave(response[0], event.score >= 0.5F);
    if (!position) return event;
    const auto frame = static_cast<Index>(*position);
    const auto [sample, offset] = step_.scale_index_exact(
        response.range.begin + frame, (*position - static_cast<float>(frame)) * step_.get_value());
    return {sample, event.score, event.label, static_cast<float>(offset)};
  }

  void insert_event(const Event& event) {
    const auto get_sort_key = [](const Event& e) { return std::pair(e.sample, e.label); };
    auto position = pending_events_.rbegin();
    while (position != pending_events_.rend() && get_sort_key(*position) > get_sort_key(event))
      ++position;
    if (position != pending_events_.rend() && get_sort_key(*position) == get_sort_key(event))
      position->score = std::max(position->score, event.score);
    else
      pending_events_.insert(position.base(), event);
  }

  Duration within_;
  Duration width_;
  int template_count_ = 0;
  Fir filter_;
  std::vector<WaveSelector> selectors_;  ///< One per class.
  Index response_radius_ = 0;
  Index max_distance_ = 0;
  Ratio step_;
  Signal window_;
  Signal response_;
  std::vector<Event> pending_events_;
};

}  // namespace

NodeType snap_node() {
  return {"snap",
          "Moves each event to the strongest nearby peak of a signal, of either sign. Peak "
          "strength is the absolute response to a Ricker wavelet. Events of one class that move to "
          "the same sample are merged, keeping the highest score.",
          {{"events", {Kind::events}}, {"signal", {Kind::signal}}},
          {{"events", {Kind::events}}},
          make<Snap>};
}

}  // namespace avrflow
