#include "nodes/contract/channels.hpp"
#include "nodes/events/interval_forwarder.hpp"

namespace avrflow {

namespace {

/// The last two exist only for intervals.
enum class EventField { sample, time_s, score, length, duration_s };

class FilterEvents : public Node {
 public:
  Params params() override {
    return {
        param("classes", classes_, "The classes to keep. By default all are kept."),
        param("field", field_,
              "The field to compare: any of a record's; `sample`, `time_s` or `score` of an event; "
              "and `length` or `duration_s` of an interval. An empty field never matches."),
        param("above", above_, "Keep those whose field is greater."),
        param("below", below_,
              "Keep those whose field is less. If it is below `above`, either condition suffices, "
              "so the values between them are dropped."),
        param("latch", latches_,
              "Once a field has matched, keep all later ones, whatever their field.")};
  }

  Shape prepare(const Context& context) override {
    type_ = context.in[0];
    if (field_.has_value() != (above_ || below_) || (!field_ && classes_.empty()))
      fail("expected \"classes\", or \"field\" with \"above\" or \"below\"");
    is_selected_ = select_classes(type_, classes_.empty() ? type_.get_classes() : classes_);
    forwarder_ = IntervalForwarder(type_.has_intervals);
    if (field_) resolve_field();
    return {.out = {type_}, .after = look_ahead_};
  }

  void process(const Tick& tick) override {
    propagate_ignored_ranges(tick);
    const Input& in = tick.in[0];
    if (type_.kind == Kind::records) return filter_records(in, *tick.out[0].records);
    for (const Event& event : type_.has_intervals ? in.intervals : in.events)
      if (tick.frames.contains(event.sample) && is_selected_[event.label] &&
          (!field_ || accept_value(get_field(event))))
        forwarder_.forward_event(type_.has_intervals ? event.create_start_event() : event,
                                 event.label, tick.out[0]);
    forwarder_.forward_ends(in, tick.frames, tick.out[0]);
  }

 private:
  void resolve_field() {
    const bool has_records = type_.kind == Kind::records;
    std::vector<std::string> fields{"sample", "time_s", "score"};
    if (type_.has_intervals) fields.insert(fields.end(), {"length", "duration_s"});
    if (has_records) fields = type_.names;
    field_index_ = static_cast<int>(std::ranges::find(fields, *field_) - fields.begin());
    if (field_index_ == std::ssize(fields))
      fail("the input has no field \"{:.60}\"{}", *field_, format_suggestion(*field_, fields));
    if (!type_.clock.rate && (field_->ends_with("_s") || field_ == "per_minute"))
      fail("the field {} needs a sample rate, but the recording has none: set {}", *field_,
           Setting{"rate"});
    // A score that is written as 0.8 is not above 0.8.
    if (has_records ? std::ranges::count(type_.float32_fields, field_index_) > 0
                    : field_ == "score")
      for (std::optional<double>* const limit : {&above_, &below_})
        if (*limit) *limit = static_cast<float>(**limit);
    // An interval is kept from its start, so the node waits until it has outlasted the limits.
    if (type_.has_intervals && static_cast<EventField>(field_index_) >= EventField::length)
      look_ahead_ =
          1 + type_.clock.whole_frames({std::max({above_.value_or(0), below_.value_or(0), 0.0}),
                                        field_ == "duration_s"});
  }

  double get_field(const Event& event) const {
    const Clock& clock = type_.clock;
    const auto length = static_cast<double>(std::min(event.length, look_ahead_));
    switch (static_cast<EventField>(field_index_)) {
      case EventField::sample:
        return static_cast<double>(clock.get_sample(event.sample));
      case EventField::time_s:
        return clock.get_seconds(clock.get_sample(event.sample), event.offset);
      case EventField::score:
        return event.score;
      case EventField::length:
        return length;
      default:
        return length / *clock.rate;
    }
  }

  bool is_match(double value) const {
    const bool is_above = !above_ || value > *above_;
    const bool is_below = !below_ || value < *below_;
    return above_ && below_ && *below_ <= *above_ ? is_above || is_below : is_above && is_below;
  }

  bool accept_value(double value) {
    const bool is_accepted = is_latched_ || is_match(value);
    is_latched_ = latches_ && is_accepted;
    return is_accepted;
  }

  void filter_records(const Input& in, std::vector<double>& records) {
    for (std::size_t i = 0; i < in.events.size(); ++i) {
      const auto row = in.records.subspan(i * type_.names.size(), type_.names.size());
      if (is_selected_[in.events[i].label] && (!field_ || accept_value(row[field_index_])))
        records.insert(records.end(), row.begin(), row.end());
    }
  }

  std::vector<std::string> classes_;
  std::optional<std::string> field_;
  std::optional<double> above_;
  std::optional<double> below_;
  bool latches_ = false;
  bool is_latched_ = false;
  StreamType type_;
  std::vector<bool> is_selected_;  ///< By class.
  int field_index_ = 0;
  Index look_ahead_ = 0;
  IntervalForwarder forwarder_;
};

}  // namespace

NodeType filter_events_node() {
  return {.name = "filter_events",
          .purpose =
              "Keeps the events, intervals or records of some classes, or those with a field in a "
              "range.",
          .inputs = {{"events", {Kind::events, Kind::records}}},
          .outputs = {{"events", {Kind::events, Kind::records}}},
          .make = make<FilterEvents>,
          .handles_intervals = true};
}

}  // namespace avrflow
