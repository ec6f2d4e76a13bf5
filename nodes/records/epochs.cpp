#include "nodes/contract/limits.hpp"
#include "nodes/math/dsp/gaps.hpp"
#include "nodes/math/summary.hpp"
#include "nodes/records/event_rows.hpp"
#include "nodes/records/event_window.hpp"

namespace avrflow {

namespace {

class Epochs : public Node {
 public:
  Params params() override {
    return {param("before", before_, "An epoch starts this long before its event.").required(),
            param("after", after_, "An epoch ends this long after its event.").required(),
            param("baseline", has_baseline_,
                  "Subtract each channel's mean from the epoch's start to its event.")};
  }

  Shape prepare(const Context& context) override {
    const StreamType& signal = context.in[1];
    clock_ = signal.clock;
    window_ = {clock_, before_, after_};
    length_ = window_.before + window_.after + 1;
    if (length_ > limits::max_record_fields / signal.width())
      fail("an epoch of {} frames in {} channels exceeds the limit of {} values", length_,
           signal.width(), limits::max_record_fields);
    rows_ = EventRows(context.in[0]);
    for (const std::string& channel : signal.names)
      for (Index k = -window_.before; k <= window_.after; ++k)
        rows_.add_field(fmt::format("{}[{}]", channel, k));
    StreamType average{.kind = Kind::records,
                       .clock = context.in[0].clock,
                       .names = {"label", "offset", "offset_s", "count"},
                       .record_classes = context.in[0].get_classes()};
    for (const std::string& channel : signal.names) {
      average.float32_fields.push_back(average.width());
      average.names.push_back(channel);
    }
    average.names = make_names_unique(std::move(average.names));
    totals_.assign(average.record_classes.size(),
                   {0, std::vector<double>(length_ * signal.width())});
    return {.out = {rows_.build_type(), average},
            .before = window_.before,
            .after = window_.get_context_after(),
            .reaches_events = false,
            .maps_positions = true};
  }

  void process(const Tick& tick) override {
    propagate_ignored_ranges(tick, clock_.step);
    for (std::size_t i = 0; i < tick.in[0].events.size(); ++i) {
      rows_.begin_row(tick.in[0], i, *tick.out[0].records);
      append_epoch(tick.in[0].events[i], tick.in[1].signal, *tick.out[0].records);
    }
    if (tick.last) append_averages(*tick.out[1].records);
  }

 private:
  struct Total {
    double count;
    std::vector<double> sums;  ///< By channel, then by frame.
  };

  void append_epoch(const Event& event, SignalView signal, std::vector<double>& records) {
    Total& total = totals_[event.label];
    const Range frames = window_.get_frames(event);
    signal = signal.slice_frames(frames.clip_to_range(signal.range));
    bool is_complete = signal.range == frames;
    for (int c = 0; c < signal.channels; ++c) {
      Summary baseline;
      if (has_baseline_)
        baseline.add_samples(signal[c].first(std::min(window_.before + 1, signal.range.size())));
      const float mean =
          has_baseline_ && baseline.count == 0 ? missing : static_cast<float>(baseline.mean);
      records.resize(records.size() + length_, NAN);
      std::ranges::transform(signal[c], records.end() - length_,
                             [mean](float x) { return x - mean; });
      is_complete = is_complete && find_next_gap(signal[c]).empty();
    }
    if (!is_complete) return;
    ++total.count;
    std::ranges::transform(total.sums, std::span(records).last(total.sums.size()),
                           total.sums.begin(), std::plus());
  }

  void append_averages(std::vector<double>& records) const {
    for (std::size_t label = 0; label < totals_.size(); ++label)
      for (Index k = 0; k < length_; ++k) {
        const auto& [count, sums] = totals_[label];
        const auto offset = static_cast<double>(k - window_.before);
        records.insert(records.end(), {static_cast<double>(label), offset,
                                       offset / clock_.get_frame_rate().value_or(NAN), count});
        for (Index i = k; i < std::ssize(sums); i += length_)
          records.push_back(static_cast<float>(sums[i] / count));
      }
  }

  Duration before_;
  Duration after_;
  bool has_baseline_ = false;
  Clock clock_;
  EventWindow window_;
  Index length_ = 1;  ///< Of an epoch, in frames.
  EventRows rows_;
  std::vector<Total> totals_;  ///< One per class.
};

}  // namespace

NodeType epochs_node() {
  return {"epochs",
          "Outputs the waveform around each event, and the average waveform of each class. An "
          "epoch is one record, with a field CHANNEL[OFFSET] for each channel and frame. The "
          "average has a record for each class and offset, at the end of each recording. It leaves "
          "out the epochs that have a missing sample.",
          {{"events", {Kind::events, Kind::records}}, {"signal", {Kind::signal}}},
          {{"epochs", {Kind::records}}, {"average", {Kind::records}}},
          make<Epochs>};
}

}  // namespace avrflow
