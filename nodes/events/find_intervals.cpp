#include "nodes/contract/timeline.hpp"
#include "nodes/events/ignored.hpp"
#include "nodes/math/intervals/interval_decoder.hpp"

namespace avrflow {

namespace {

class FindIntervals : public Node {
 public:
  Params params() override { return settings_.params(); }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    clock_ = in.clock;
    decoder_.emplace(settings_, in);
    StreamType out{.kind = Kind::events,
                   .clock = in.clock.create_event_clock(),
                   .names = in.names,
                   .has_intervals = true};
    out.names.resize(decoder_->get_class_count());
    return {.out = {out},
            .before = decoder_->get_context_before(),
            .after = decoder_->get_context_after(),
            .lag = decoder_->get_lag(),
            .cost = 10.0 * in.width()};
  }

  void process(const Tick& tick) override {
    const SignalView signal = tick.in[0].signal;
    decoder_->decode_frames(signal, tick.frames, *tick.out[0].events);
    // The last frame may cover fewer samples than the others.
    if (tick.last)
      decoder_->close_intervals(signal, *tick.out[0].events,
                                clock_.timeline ? clock_.timeline->get_length() : std::nullopt);
    ignore_gaps(tick, signal, clock_.step);
  }

 private:
  IntervalSettings settings_;
  Clock clock_;
  std::optional<IntervalDecoder> decoder_;
};

}  // namespace

NodeType find_intervals_node() {
  return {"find_intervals",
          "Finds intervals in a signal that gives, for each class, the probability of being inside "
          "one. It takes the "
          "sequence of intervals with the largest sum of log odds. An interval that is open at a "
          "gap or at the end of "
          "the input is closed there.",
          {{"signal", {Kind::signal}}},
          {{"events", {Kind::events}}},
          make<FindIntervals>,
          false,
          NodeRole::decoder,
          true};
}

}  // namespace avrflow
