#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/contract/node.hpp"
#include "nodes/math/risk/statistics/confusion.hpp"

namespace avrflow {
namespace {

class Avr : public Node {
 public:
  Params params() override {
    return Params{param("tolerance", tolerance_,
                        "Maximum distance between a detection and its label for a hit. Point "
                        "events require it.")
                      .require_integer_samples(),
                  param("overlap", overlap_,
                        "For intervals, the minimum intersection over union of a hit. The "
                        "tolerance then only scales the displacement costs.")
                      .between(0.001, 1),
                  param("every", report_interval_,
                        "Interval at which cumulative counts are output, in addition to the final "
                        "counts.")
                      .at_least(1),
                  param("window", window_duration_,
                        "Count only the outcomes that were decided within this time before each "
                        "record. `every` defaults to it, and must not exceed it.")
                      .at_least(1)} +
           costs_.params();
  }

  Shape prepare(const Context& context) override {
    const StreamType& detection_type = context.in[0];
    clock_ = detection_type.clock.rate ? detection_type.clock : context.in[1].clock;
    has_intervals_ = detection_type.has_intervals;
    if (!tolerance_ && !has_intervals_) fail("avr needs \"tolerance\"");
    has_point_labels_ = !context.in[1].has_intervals;
    if (report_interval_ || window_duration_)
      period_ = std::max<Index>(
          clock_.whole_frames(report_interval_ ? *report_interval_ : *window_duration_), 1);
    class_count_ = detection_type.width();
    prepare_window();
    const auto& classes = context.in[1].names;
    const ScoringRule rule{get_tolerance_samples(clock_, tolerance_.value_or(Duration{})),
                           has_intervals_ ? std::optional(overlap_) : std::nullopt, costs_};
    confusion_.emplace(rule, class_count_);
    scorer_.emplace(rule, class_count_, map_classes(classes, detection_type.names));
    if (classes != std::vector<std::string>{"event"} &&
        std::ranges::count(map_classes(classes, detection_type.names), -1) > 0)
      emit_warning(
          fmt::format("labels are ignored unless their class is one of the detector's classes: {}",
                      join_names(detection_type.names)));

    StreamType out{Kind::records, clock_, {"sample"}};
    for (int c = -1; c < (detection_type.width() > 1 ? detection_type.width() : 0); ++c)
      for (const std::string& field : Counts::get_field_names(has_intervals_))
        out.names.push_back(c < 0 ? field : detection_type.names[c] + "." + field);
    StreamType confusion{
        .kind = Kind::records, .clock = clock_, .record_classes = detection_type.names};
    confusion.record_classes.emplace_back("none");
    confusion.names = confusion.record_classes;
    confusion.names.insert(confusion.names.begin(), "label");
    confusion.names = make_names_unique(std::move(confusion.names));
    return {.out = {out, confusion}, .maps_positions = true, .needs_gaps = window_length_ > 0};
  }

  void process(const Tick& tick) override {
    const Input& labels = tick.in[1];
    if (has_intervals_ && has_point_labels_) check_label_ends(labels.events);
    const auto events = has_intervals_ ? &Input::intervals : &Input::events;
    for (Index position = tick.frames.begin; position < tick.frames.end;) {
      // Output a periodic record only if frames follow, so it never duplicates the final one.
      if (period_ && position > 0 && position % period_ == 0)
        append_record(position, *tick.out[0].records);
      if (window_length_ && (position + window_length_) % period_ == 0) {
        const auto snapshot = get_snapshot(position + window_length_);
        for (int c = 0; c < class_count_; ++c) snapshot[c] = get_cumulative_counts(c, position);
      }
      if (position % ConfusionCounter::period == 0) confusion_->advance_to_sample(position);
      const Index end = std::min(tick.frames.end, find_next_stop(position));
      confusion_->add_outcomes(scorer_->add_events(labels.*events, tick.in[0].*events,
                                                   labels.ignored, {position, end}, false));
      for (const Range range : labels.ignored)
        ignored_count_ += range.clip_to_range({position, end}).size();
      position = end;
    }
    if (!tick.last) return;
    confusion_->add_outcomes(
        scorer_->add_events({}, {}, {}, {tick.frames.end, tick.frames.end}, true));
    append_confusion(*tick.out[1].records);
    append_record(tick.frames.end, *tick.out[0].records);
  }

 private:
  void check_label_ends(std::span<const Event> labels) const {
    if (const auto point = std::ranges::find(labels, 0, &Event::length); point != labels.end())
      fail(
          "the detections are intervals, but the label at sample {} has no end; for a label column "
          "or WFDB annotations, give {}",
          clock_.get_sample(point->sample), Setting{"intervals"});
  }

  void prepare_window() {
    if (window_duration_)
      window_length_ = std::max<Index>(clock_.whole_frames(*window_duration_), 1);
    if (window_length_ && window_length_ < period_)
      fail("window: {} samples are less than the {} of \"every\"", window_length_, period_);
    snapshot_count_ = window_length_ ? window_length_ / period_ + 2 : 1;
    if (snapshot_count_ > limits::max_window_frames / class_count_)
      fail("window: {} times \"every\" for {} classes exceeds the limit of {} in total",
           snapshot_count_ - 2, class_count_, limits::max_window_frames);
    snapshots_.resize(snapshot_count_ * class_count_);
  }

  /// The next position at which the counts are needed.
  Index find_next_stop(Index position) const {
    const auto round_up = [](Index i, Index period) { return (i / period + 1) * period; };
    const Index stop = round_up(position, ConfusionCounter::period);
    return period_ ? std::min({stop, round_up(position, period_),
                               round_up(position + window_length_, period_) - window_length_})
                   : stop;
  }

  /// The counts of each class at the start of the window that ends at or next after `position`.
  std::span<Counts> get_snapshot(Index position) {
    const Index index = period_ ? (position + period_ - 1) / period_ % snapshot_count_ : 0;
    return std::span(snapshots_).subspan(index * class_count_, class_count_);
  }

  Counts get_cumulative_counts(int class_index, Index position) const {
    Counts counts = scorer_->get_class_counts()[class_index];
    counts.sample_count = position - ignored_count_;
    return counts;
  }

  void append_record(Index position, std::vector<double>& row) {
    const auto get_counts = [&](int c) -> Counts {
      return get_cumulative_counts(c, position) -= get_snapshot(position)[c];
    };
    Counts total;
    for (int c = 0; c < class_count_; ++c) total += get_counts(c);
    total.sample_count = get_counts(0).sample_count;
    row.push_back(static_cast<double>(clock_.get_sample(position)));
    total.append_to_row(costs_, row);
    for (int c = 0; c < class_count_ && class_count_ > 1; ++c)
      get_counts(c).append_to_row(costs_, row);
  }

  void append_confusion(std::vector<double>& records) {
    confusion_->finish_stream();
    for (int c = 0; c <= class_count_; ++c) {
      const auto row =
          std::span(confusion_->get_counts()).subspan(c * (class_count_ + 1UL), class_count_ + 1);
      records.push_back(c);
      records.insert(records.end(), row.begin(), row.end());
    }
  }

  std::optional<Duration> tolerance_;
  double overlap_ = ScoringRule::default_overlap;
  std::optional<Duration> report_interval_;
  std::optional<Duration> window_duration_;
  Costs costs_;
  Clock clock_;
  bool has_intervals_ = false;
  bool has_point_labels_ = true;
  Index period_ = 0;
  Index ignored_count_ = 0;
  int class_count_ = 1;
  Index window_length_ = 0;
  Index snapshot_count_ = 1;
  std::vector<Counts> snapshots_;  ///< A ring buffer. Without a window, all counts are 0.
  std::optional<Scorer> scorer_;
  std::optional<ConfusionCounter> confusion_;
};

}  // namespace

NodeType avr_node() {
  return {"avr",
          "Scores detections against labels. Outputs the count of each error type, the average "
          "risk and F1, in total and per class. For detected intervals, also outputs the errors of "
          "their boundaries and the agreement by time. `confusion` has a record for each label "
          "class, with a field for each detected class.",
          {{"found", {Kind::events}}, {"truth", {Kind::events}}},
          {{"score", {Kind::records}}, {"confusion", {Kind::records}}},
          make<Avr>,
          false,
          NodeRole::scorer,
          true};
}

}  // namespace avrflow
