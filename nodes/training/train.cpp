#include "nodes/math/intervals/interval_decoder.hpp"
#include "nodes/math/network/inference.hpp"
#include "nodes/math/risk/matching.hpp"
#include "nodes/training/training_state.hpp"

namespace avrflow {
namespace {

/// Uses the runtime's input history (Shape::before) as its buffer. Every period_ frames it passes
/// the buffered segment to the training state.
class Train : public Node {
 public:
  Params params() override { return settings_.params(); }

  Shape prepare(const Context& context) override {
    const ResolvedTrainingConfig recording_config(settings_, context.in[0]);
    training_state_ = &context.job.get_persistent_state<TrainingState>(context.name, settings_,
                                                                       context.in[0], context.job);
    const ResolvedTrainingConfig& job_config = training_state_->get_resolved_config();
    const auto rate = recording_config.out.clock.get_frame_rate();
    if (recording_config.network.get_channel_count() != job_config.network.get_channel_count() ||
        std::abs(rate.value_or(0) - job_config.out.clock.get_frame_rate().value_or(0)) >
            1e-6 * rate.value_or(0))
      fail(
          "the recordings must have the same channel count and rate: expected {} channels at an "
          "output rate of {:.8g} Hz, not {} at {:.8g} Hz (0 Hz: no rate)",
          job_config.network.get_channel_count(), job_config.out.clock.get_frame_rate().value_or(0),
          recording_config.network.get_channel_count(), rate.value_or(0));

    recording_ = context.recording;
    job_ = &context.job;
    step_ = recording_config.out.clock.step;
    class_mapping_ = map_classes(context.in[1].names, settings_.network.classes);
    if (settings_.network.intervals) add_boundary_classes(context.in[1]);
    margin_ = recording_config.margin;
    const Network& network = training_state_->get_network();
    const Index stride = network.get_stride();
    const Index context_frames =
        (network.get_context_before() + network.get_context_after()) / stride + 2 * margin_;
    period_ = settings_.online ? settings_.crop
                               : std::max({Index{1024}, settings_.crop, 2 * context_frames});
    history_length_ = settings_.online ? std::max(settings_.history, period_) : period_;
    // Online, training lags by the margin after a crop, so that the margin adds no output latency.
    training_delay_ = settings_.online ? margin_ : 0;
    if (settings_.online || context.job.is_output_pass()) inference_.emplace(network);
    return {.out = {recording_config.out,
                    {Kind::records,
                     recording_config.out.clock.create_event_clock(),
                     {"sample", "step", "loss", "validation_risk"}}},
            .before = network.get_context_before() +
                      (history_length_ + training_delay_ + margin_ + settings_.network.intervals) *
                          stride,
            .after = network.get_context_after() + (margin_ - training_delay_) * stride,
            .hop = {stride},
            .cost = network.count_multiply_adds()};
  }

  void process(const Tick& tick) override {
    for (Index position = tick.frames.begin; position < tick.frames.end;) {
      const Range subrange{position, std::min(tick.frames.end, (position / period_ + 1) * period_)};
      if (inference_)
        inference_->compute_output(tick.in[0].signal.slice_frames(
                                       training_state_->get_network().get_input_range(subrange)),
                                   tick.out[0].signal.slice_frames(subrange));
      else
        fill_signal(tick.out[0].signal.slice_frames(subrange), 0);
      position = subrange.end;
      if (position % period_ == 0) process_period(tick, position);
    }
    if (!tick.last) return;
    const Index end = tick.frames.end;
    if (settings_.online && end > training_delay_)
      training_state_->add_evaluation_segment(
          recording_,
          create_segment(tick, {end - training_delay_ - history_length_, end - training_delay_}));
    else if (end % period_ != 0)
      process_period(tick, end);
    if (!settings_.online && recording_ == 0)
      for (const Progress& point : training_state_->get_learning_curve())
        append_progress_record(point, end, tick);
  }

 private:
  void process_period(const Tick& tick, Index end) {
    if (!settings_.online) {
      if (!job_->is_output_pass())
        training_state_->add_segment(recording_,
                                     create_segment(tick, {(end - 1) / period_ * period_, end}));
      return;
    }
    const Index trainable_end = end - training_delay_;
    if (trainable_end <= 0) return;
    const Index previous_step = training_state_->get_learning_curve().empty()
                                    ? 0
                                    : training_state_->get_learning_curve().back().step;
    training_state_->run_online_step(
        create_segment(tick, {trainable_end - history_length_, trainable_end}),
        Range{trainable_end - period_, trainable_end}.clip_to_range({0, trainable_end}));
    inference_->set_weights(training_state_->get_network().weights);
    if (!training_state_->get_learning_curve().empty() &&
        training_state_->get_learning_curve().back().step != previous_step)
      append_progress_record(training_state_->get_learning_curve().back(), end, tick);
  }

  /// Extends `class_mapping_` by a class for the starts of each label class, and one for its ends.
  void add_boundary_classes(const StreamType& labels) {
    if (!labels.has_intervals)
      fail("network.intervals is set, but the labels are read as points; give {}",
           Setting{"intervals"});
    for (int i = 0; i < 2 * labels.width(); ++i)
      class_mapping_.push_back(class_mapping_[i] < 0
                                   ? -1
                                   : class_mapping_[i] +
                                         static_cast<int>(settings_.network.classes.size()));
  }

  /// The segment's spans stay valid until the next call.
  void set_boundary_labels(LabelledSegment& segment, std::span<const Event> intervals,
                           Range padded_frames) {
    const Index shift = get_boundary_shift(step_);
    const Range samples{step_.scale_index_ceil(padded_frames.begin) - shift,
                        step_.scale_index_ceil(padded_frames.end)};
    const auto class_count = static_cast<int>(class_mapping_.size() / 3);
    intervals_.clear();
    boundaries_.clear();
    for (Event interval : intervals) {
      if (interval.get_range().clip_to_range(samples).empty()) continue;
      // Whether an end after `samples` is known yet depends on the tick size.
      if (interval.get_end() >= samples.end) interval.length = Event::open_length;
      intervals_.push_back(interval);
      boundaries_.push_back({interval.sample + shift, 1, interval.label + class_count});
      boundaries_.push_back({interval.get_end() + shift, 1, interval.label + 2 * class_count});
    }
    sort_events(boundaries_);
    segment.intervals = intervals_;
    segment.labels = boundaries_;
  }

  /// Trims the inputs to the context of `frames`, since any excess depends on the tick size.
  LabelledSegment create_segment(const Tick& tick, Range frames) {
    frames.begin = std::max<Index>(frames.begin, 0);
    const Range padded_frames{frames.begin - margin_, frames.end + margin_};
    LabelledSegment result{frames,
                           step_,
                           tick.in[0].signal.slice_frames(
                               training_state_->get_network().get_input_range(padded_frames)),
                           tick.in[1].events,
                           tick.in[1].ignored,
                           class_mapping_};
    if (settings_.network.intervals)
      set_boundary_labels(result, tick.in[1].intervals, padded_frames);
    result.labels = result.get_labels_in_range(padded_frames);
    result.ignored = {
        std::ranges::upper_bound(result.ignored, step_.scale_index_floor(padded_frames.begin), {},
                                 &Range::end),
        std::ranges::lower_bound(result.ignored, step_.scale_index_ceil(padded_frames.end), {},
                                 &Range::begin)};
    return result;
  }

  void append_progress_record(const Progress& point, Index frame, const Tick& tick) const {
    tick.out[1].records->insert(
        tick.out[1].records->end(),
        {static_cast<double>(step_.scale_index_floor(frame)), static_cast<double>(point.step),
         point.loss, point.validation_risk});
  }

  TrainSettings settings_;
  Job* job_ = nullptr;
  TrainingState* training_state_ = nullptr;
  int recording_ = 0;
  Ratio step_;
  std::vector<int> class_mapping_;
  Index margin_ = 0;
  Index period_ = 0;
  Index history_length_ = 0;
  Index training_delay_ = 0;
  std::optional<Inference> inference_;
  std::vector<Event> intervals_;
  std::vector<Event> boundaries_;
};

}  // namespace

NodeType train_node() {
  return {"train",
          "Trains a network to minimise the average risk, and builds a model from it and its "
          "upstream nodes. In offline training the output signal comes from the final network; in "
          "online training, from the current weights.",
          {{"windows", {Kind::signal, Kind::windows}}, {"truth", {Kind::events}}},
          {{"signal", {Kind::signal}}, {"progress", {Kind::records}}},
          make<Train>,
          false,
          NodeRole::trainer,
          true};
}

}  // namespace avrflow
