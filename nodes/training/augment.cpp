#include "nodes/contract/channels.hpp"
#include "nodes/contract/job.hpp"
#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/resampler.hpp"
#include "nodes/training/augmenter.hpp"

namespace avrflow {

namespace {

/// Stretches the signal in time, and passes it to an Augmenter in segments.
class Augment : public Node {
 public:
  Params params() override { return settings_.params(); }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    const Clock clock{in.clock.get_frame_rate()};
    check_value_count("flip", settings_.flip.size(), in.width());
    if (context.job.is_clean_pass()) return {.out = context.in, .passes = true};

    const Random random = Random(settings_.seed)[context.job.pass_index][context.recording];
    segment_length_ = std::clamp<Index>(in.clock.whole_frames(settings_.segment), 16,
                                        AugmentSettings::max_segment_length);
    const NoiseBank* const noise_bank =
        settings_.noise > 0 || settings_.background > 0
            ? &context.job.get_persistent_state<NoiseBank>(context.name, segment_length_,
                                                           settings_.noise_files, clock.rate)
            : nullptr;
    augmenter_.emplace(settings_, noise_bank, in.width(), segment_length_,
                       context.job.pass_index + context.recording, random);
    constexpr Index ratio_denominator = 64;
    hop_ = Ratio{std::llround(ratio_denominator * std::exp(random[-1].draw_uniform(
                                                      -settings_.stretch, settings_.stretch)))} *
           Ratio{1, ratio_denominator};
    if (hop_ != Ratio{}) resampler_.emplace(hop_);
    samples_per_frame_ = (in.clock.step * hop_).get_value();
    has_intervals_ = context.in[1].has_intervals;
    // The output is treated as a new recording, with its own sample indices.
    return {
        .out = {{Kind::signal, clock, in.names},
                {.kind = Kind::events,
                 .clock = clock,
                 .names = context.in[1].names,
                 .has_intervals = has_intervals_}},
        .before = (resampler_ ? resampler_->get_context_before() : 0) + hop_.scale_index_ceil(2),
        .after = (resampler_ ? resampler_->get_context_after() : 0) +
                 hop_.scale_index_ceil(segment_length_ + 1),
        .hop = hop_,
        .cuts = settings_.pieces > 0,
        .offset_effect = OffsetEffect::preserved};
  }

  void process(const Tick& tick) override {
    emit_segment(tick);
    while (segment_.range.end < tick.frames.end) {
      load_next_segment(tick);
      augmenter_->augment_segment(segment_);
      if (has_intervals_) add_boundaries(tick.in[1].intervals);
      std::ranges::sort(segment_.ignored, {}, &Range::begin);
      emit_segment(tick);
    }
  }

 private:
  Index map_sample(Index sample) const {
    return std::llround(static_cast<double>(std::min(sample, Index{1} << 50)) / samples_per_frame_);
  }

  /// Adds the start and end events in the current segment. Background segments cut the intervals.
  void add_boundaries(std::span<const Event> intervals) {
    const Index index = segment_.range.begin / segment_length_;
    if (augmenter_->is_background(index)) {
      background_end_ = segment_.range.end;
      return;
    }
    const Range signal_range{background_end_, augmenter_->is_background(index + 1)
                                                  ? segment_.range.end
                                                  : Event::open_length};
    for (const Event& label : intervals) {
      const Range range =
          Range{map_sample(label.sample), map_sample(label.get_end())}.clip_to_range(signal_range);
      if (range.empty()) continue;
      const Event interval{range.begin, label.score, label.label, 0, range.size()};
      for (const Event& boundary : {interval.create_start_event(), interval.create_end_event()})
        if (segment_.range.contains(boundary.sample)) segment_.events.push_back(boundary);
    }
  }

  void load_next_segment(const Tick& tick) {
    const Range range = segment_.range = {segment_.range.end, segment_.range.end + segment_length_};
    const SignalSpan out = segment_.signal.reset_range(tick.in[0].signal.channels, range);
    resampler_ ? resampler_->resample_signal(tick.in[0].signal, out)
               : copy_frames(tick.in[0].signal, out);
    segment_.events.clear();
    segment_.ignored.clear();
    for (const Event& label : tick.in[1].events)
      if (!has_intervals_ && range.contains(map_sample(label.sample)))
        segment_.events.push_back({map_sample(label.sample), label.score, label.label});
    for (const Range ignored : tick.in[1].ignored)
      segment_.ignored.push_back(
          Range{map_sample(ignored.begin), map_sample(ignored.end)}.clip_to_range(range));
  }

  /// Outputs the part of the current segment that lies in the tick.
  void emit_segment(const Tick& tick) const {
    copy_frames(segment_.signal.get_view(), tick.out[0].signal);
    for (const Event& label : segment_.events)
      if (tick.frames.contains(label.sample)) tick.out[1].events->push_back(label);
    for (const Range range : segment_.ignored)
      if (const Range overlap = range.clip_to_range(tick.frames); !overlap.empty())
        add_range(*tick.out[1].ignored, overlap);
  }

  AugmentSettings settings_;
  Index segment_length_ = 0;
  Ratio hop_;
  double samples_per_frame_ = 1;
  std::optional<Resampler> resampler_;
  std::optional<Augmenter> augmenter_;
  Block segment_;
  bool has_intervals_ = false;
  Index background_end_ = 0;  ///< Of the latest background segment.
};

}  // namespace

NodeType augment_node() {
  return {"augment",
          "Applies random augmentation to a labelled signal, differently in each training pass. It "
          "is omitted from saved models.",
          {{"signal", {Kind::signal}}, {"truth", {Kind::events}}},
          {{"signal", {Kind::signal}}, {"truth", {Kind::events}}},
          make<Augment>,
          true,
          NodeRole::other,
          true};
}

}  // namespace avrflow
