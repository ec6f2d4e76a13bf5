#include "nodes/contract/channels.hpp"
#include "nodes/contract/node.hpp"

namespace avrflow {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

class Interval : public Node {
 public:
  Params params() override {
    return {param("smooth", median_length_,
                  "Number of recent intervals in the median: per_minute = 60 / median interval in "
                  "seconds. The median is robust to a single miss or false alarm.")
                .between(1, 1000),
            param("from", from_class_, "With `to`: the class at which an interval starts."),
            param("to", to_class_,
                  "The class at which it ends. Each such event is paired with the latest event of "
                  "`from` that has no partner, and only pairs are output, without a rate.")};
  }

  Shape prepare(const Context& context) override {
    clock_ = context.in[0].clock;
    rate_ = clock_.rate.value_or(undefined);
    recent_intervals_.reserve(median_length_);
    sorted_intervals_.reserve(median_length_);
    StreamType out{Kind::records, clock_, {"sample", "time_s", "interval", "interval_s"}};
    if (from_class_.has_value() != to_class_.has_value())
      fail("\"from\" and \"to\" must be given together");
    const std::vector<bool> all_classes(context.in[0].get_classes().size(), true);
    is_start_class_ = from_class_ ? select_classes(context.in[0], {*from_class_}) : all_classes;
    is_end_class_ = to_class_ ? select_classes(context.in[0], {*to_class_}) : all_classes;
    if (!from_class_) out.names.emplace_back("per_minute");
    return {.out = {out}, .maps_positions = true};
  }

  void process(const Tick& tick) override {
    propagate_ignored_ranges(tick);
    const Input& in = tick.in[0];
    auto gap = in.ignored.begin();
    // Events may have been missed in a gap, so no interval spans one.
    const auto find_gap_before = [&](Index sample) {
      while (gap != in.ignored.end() && start_ && gap->end <= start_->sample) ++gap;
      has_gap_ |= gap != in.ignored.end() && gap->begin < sample;
    };
    for (const Event& event : in.events) {
      if (start_ && event.sample == start_->sample) continue;
      find_gap_before(event.sample);
      if (is_end_class_[event.label] && (start_ || !from_class_)) {
        append_record(event, *tick.out[0].records);
        start_.reset();
      }
      if (!is_start_class_[event.label]) continue;
      start_ = event;
      has_gap_ = false;
    }
    find_gap_before(tick.frames.end);
  }

 private:
  void append_record(const Event& event, std::vector<double>& records) {
    const Index sample = clock_.get_sample(event.sample);
    const bool is_defined = start_ && !has_gap_;
    const double interval =
        is_defined ? static_cast<double>(event.sample - start_->sample) : undefined;
    const double exact_interval =
        is_defined ? interval + (event.offset - start_->offset) : undefined;
    records.insert(records.end(),
                   {static_cast<double>(sample), clock_.get_seconds(sample, event.offset), interval,
                    exact_interval / rate_});
    if (!from_class_) records.push_back(60 * rate_ / update_median(exact_interval));
  }

  /// Adds `interval` to the history and returns the median. A NaN interval clears the history.
  double update_median(double interval) {
    if (std::isnan(interval)) {
      recent_intervals_.clear();
      return undefined;
    }
    if (std::ssize(recent_intervals_) == median_length_)
      recent_intervals_.erase(recent_intervals_.begin());
    recent_intervals_.push_back(interval);
    sorted_intervals_ = recent_intervals_;
    std::ranges::sort(sorted_intervals_);
    return (sorted_intervals_[(sorted_intervals_.size() - 1) / 2] +
            sorted_intervals_[sorted_intervals_.size() / 2]) /
           2;
  }

  int median_length_ = 5;
  std::optional<std::string> from_class_;
  std::optional<std::string> to_class_;
  Clock clock_;
  double rate_ = undefined;
  std::vector<bool> is_start_class_;
  std::vector<bool> is_end_class_;
  std::optional<Event> start_;
  bool has_gap_ = false;  ///< Since `start_`.
  std::vector<double> recent_intervals_;
  std::vector<double> sorted_intervals_;
};

}  // namespace

NodeType interval_node() {
  return {"interval",
          "Outputs, for each event, the interval since the previous event and a median-filtered "
          "event rate per minute. Can instead give the time from one class to another. An interval "
          "that spans a gap is empty.",
          {{"events", {Kind::events, Kind::records}}},
          {{"records", {Kind::records}}},
          make<Interval>};
}

}  // namespace avrflow
