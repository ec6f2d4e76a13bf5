#include "nodes/contract/node.hpp"

namespace avrflow {

namespace {

class CountEvents : public Node {
 public:
  Params params() override {
    return {param("every", bin_duration_, "The length of each time bin.").required()};
  }

  Shape prepare(const Context& context) override {
    clock_ = context.in[0].clock;
    bin_length_ = std::min(clock_.convert_to_frames(bin_duration_), 1e15);
    if (bin_length_ < 1) fail("every: expected at least 1 sample, not {:g}", bin_length_);
    const std::vector<std::string>& classes = context.in[0].get_classes();
    class_counts_.resize(classes.size());
    StreamType out{
        Kind::records, clock_, {"sample", "time_s", "end", "end_s", "count", "per_minute"}};
    if (classes.size() > 1)
      for (const std::string& name : classes) out.names.push_back(name + ".count");
    // The last bin is known to have ended only after its last sample.
    return {.out = {out}, .lag = 1};
  }

  void process(const Tick& tick) override {
    propagate_ignored_ranges(tick);
    auto events = tick.in[0].events;
    auto ignored = tick.in[0].ignored;
    for (bool is_complete = true; is_complete;) {
      const Range bin{get_bin_start(bin_index_), get_bin_start(bin_index_ + 1)};
      const Range part = bin.clip_to_range(tick.frames);
      for (; !events.empty() && events[0].sample < part.end; events = events.subspan(1))
        ++class_counts_[events[0].label];
      for (; !ignored.empty(); ignored = ignored.subspan(1)) {
        ignored_count_ += ignored[0].clip_to_range(part).size();
        if (ignored[0].end > part.end) break;
      }
      is_complete = bin.end <= tick.frames.end;
      if (is_complete || (tick.last && bin.begin < tick.frames.end))
        close_bin(bin.clip_to_range({0, tick.frames.end}), *tick.out[0].records);
    }
  }

 private:
  /// A fractional length must not drift, and rounding errors must not add a sample.
  Index get_bin_start(Index bin_index) const {
    return static_cast<Index>(
        std::ceil(static_cast<double>(bin_index) * bin_length_ * (1 - 1e-15)));
  }

  void close_bin(Range bin, std::vector<double>& records) {
    for (const Index sample : {bin.begin, bin.end})
      records.insert(records.end(), {static_cast<double>(sample), clock_.get_seconds(sample)});
    const double count = std::reduce(class_counts_.begin(), class_counts_.end());
    const auto sample_count = static_cast<double>(bin.size() - ignored_count_);
    records.insert(
        records.end(),
        {count, sample_count > 0 ? 60 * clock_.rate.value_or(NAN) * count / sample_count : NAN});
    if (class_counts_.size() > 1)
      records.insert(records.end(), class_counts_.begin(), class_counts_.end());
    std::ranges::fill(class_counts_, 0);
    ignored_count_ = 0;
    ++bin_index_;
  }

  Duration bin_duration_;
  Clock clock_;
  double bin_length_ = 1;  ///< In samples.
  Index bin_index_ = 0;
  Index ignored_count_ = 0;
  std::vector<double> class_counts_;
};

}  // namespace

NodeType count_events_node() {
  return {"count_events",
          "Counts the events in consecutive time bins, in total and per class. `per_minute` is "
          "their rate over the bin's time outside gaps. The last bin may be shorter.",
          {{"events", {Kind::events, Kind::records}}},
          {{"records", {Kind::records}}},
          make<CountEvents>};
}

}  // namespace avrflow
