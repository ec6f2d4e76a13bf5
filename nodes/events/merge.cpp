#include "nodes/contract/channels.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/events/interval_forwarder.hpp"
#include "nodes/math/intervals/coincidence.hpp"
#include "nodes/math/intervals/interval_union.hpp"

namespace avrflow {
namespace {

class Merge : public Node {
 public:
  Params params() override {
    return {param("within", within_,
                  "Replaces an event and those up to this duration after it with the "
                  "highest-scoring one. "
                  "Events are grouped per class if any input has several classes, and otherwise "
                  "across all "
                  "inputs. If unset, all events are kept and each input's classes remain distinct. "
                  "Intervals "
                  "are instead replaced by their union, with gaps up to this duration closed."),
            param("min_inputs", min_input_count_,
                  "A group counts only if its events come from this many inputs; otherwise the "
                  "next event starts one. For intervals, the union covers only the samples that "
                  "this many inputs cover.")
                .at_least(1)};
  }

  Shape prepare(const Context& context) override {
    if (context.in.empty()) fail("merge needs at least one input event stream");
    StreamType type{Kind::events, context.in[0].clock};
    for (const StreamType& in : context.in) {
      class_offsets_.push_back(type.width());
      type.names.insert(type.names.end(), in.get_classes().begin(), in.get_classes().end());
      type.has_label_classes |= in.has_label_classes;
      if (in.has_intervals != context.in[0].has_intervals)
        fail("expected either only intervals or only point events as inputs");
      forwarders_.emplace_back(in.has_intervals);
    }
    has_intervals_ = type.has_intervals = context.in[0].has_intervals;
    const auto input_count = static_cast<int>(context.in.size());
    if (min_input_count_ > input_count)
      fail("min_inputs: {} exceeds the input count of {}", min_input_count_, input_count);
    if (min_input_count_ > 1 && !within_) fail("min_inputs needs \"within\"");
    if (!within_) {
      if (type.width() > limits::max_classes)
        fail("{} classes exceed the limit of {}", type.width(), limits::max_classes);
      type.names = make_names_unique(std::move(type.names));
      return {.out = {type}, .passes = input_count == 1 && context.in[0].kind == Kind::events};
    }
    max_distance_ = type.clock.whole_frames(*within_);
    if (max_distance_ > limits::max_window_frames)
      fail("within: {} samples exceeds the limit of {}", max_distance_, limits::max_window_frames);
    const bool is_by_class = type.width() > input_count;
    std::vector<std::string> classes;
    for (const std::string& name : type.names) {
      if (std::ranges::find(classes, name) == classes.end()) classes.push_back(name);
      output_classes_.push_back(
          is_by_class ? static_cast<int>(std::ranges::find(classes, name) - classes.begin()) : 0);
    }
    type.names = is_by_class || classes.size() == 1 ? classes : std::vector<std::string>{"event"};
    point_coincidences_.assign(type.width(), {input_count, min_input_count_, max_distance_});
    range_coincidences_.assign(type.width(), {input_count, min_input_count_});
    // Events are unknown only where too few inputs are left to give one.
    ignored_coincidence_.emplace(input_count, input_count + 1 - min_input_count_);
    unions_.assign(type.width(), IntervalUnion(max_distance_));
    return {.out = {type}, .lag = max_distance_ + has_intervals_};
  }

  void process(const Tick& tick) override {
    if (within_) {
      has_intervals_ ? fuse_intervals(tick) : fuse_events(tick);
      return fuse_ignored_ranges(tick);
    }
    for (std::size_t i = 0; i < tick.in.size(); ++i) {
      for (const Event& event : tick.in[i].events)
        forwarders_[i].forward_event(event, event.label + class_offsets_[i], tick.out[0]);
      forwarders_[i].forward_ends(tick.in[i], tick.frames, tick.out[0]);
    }
    propagate_ignored_ranges(tick);
  }

 private:
  void fuse_events(const Tick& tick) {
    for (int i = 0; i < std::ssize(tick.in); ++i)
      for (const Event& event : tick.in[i].events) {
        const int label = output_classes_[event.label + class_offsets_[i]];
        point_coincidences_[label].add_event({event.sample, event.score, label, event.offset}, i);
      }
    for (PointCoincidence& coincidence : point_coincidences_)
      coincidence.advance_to_sample(tick.last ? Event::open_length : tick.frames.end,
                                    *tick.out[0].events);
  }

  void fuse_intervals(const Tick& tick) {
    for (int i = 0; i < std::ssize(tick.in); ++i)
      for (const Event& interval : tick.in[i].intervals)
        range_coincidences_[output_classes_[interval.label + class_offsets_[i]]].add_range(
            interval.get_range(), i, interval.score);
    for (int c = 0; c < std::ssize(unions_); ++c) {
      range_coincidences_[c].visit_ranges(tick.frames, [&](Range part, float score) {
        unions_[c].add_interval({part.begin, score, c, 0, part.size()}, *tick.out[0].events);
      });
      unions_[c].advance_to_sample(tick.last ? Event::open_length : tick.frames.end,
                                   *tick.out[0].events);
    }
  }

  void fuse_ignored_ranges(const Tick& tick) {
    for (int i = 0; i < std::ssize(tick.in); ++i)
      for (const Range range : tick.in[i].ignored) ignored_coincidence_->add_range(range, i);
    ignored_coincidence_->visit_ranges(
        tick.frames, [&](Range part, float /*score*/) { tick.out[0].ignored->push_back(part); });
  }

  std::optional<Duration> within_;
  int min_input_count_ = 1;
  Index max_distance_ = 0;
  bool has_intervals_ = false;
  std::vector<IntervalForwarder> forwarders_;  ///< One per input.
  std::vector<int> class_offsets_;
  std::vector<int> output_classes_;  ///< The output class of each class of each input.
  std::optional<RangeCoincidence> ignored_coincidence_;
  // One of each per output class.
  std::vector<PointCoincidence> point_coincidences_;
  std::vector<RangeCoincidence> range_coincidences_;
  std::vector<IntervalUnion> unions_;
};

}  // namespace

NodeType merge_node() {
  return {"merge",
          "Merges event streams, either keeping their classes distinct or fusing coincident "
          "events. Can require several inputs to agree.",
          {{"events", {Kind::events, Kind::records}, true}},
          {{"events", {Kind::events}}},
          make<Merge>,
          false,
          NodeRole::other,
          true};
}

}  // namespace avrflow
