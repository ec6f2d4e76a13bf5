#include "nodes/training/training_state.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/math/learning/error_summary.hpp"

namespace avrflow {
namespace {

constexpr Index megabyte = 1 << 20;
/// Pooling several passes puts several augmentations of a recording into each batch.
constexpr int pooled_pass_count = 8;
constexpr Index curve_point_count = 50;
constexpr std::size_t points_per_validation = 5;

}  // namespace

TrainingState::TrainingState(TrainSettings settings, const StreamType& in, Job& job)
    : settings_(std::move(settings)),
      job_(job),
      resolved_config_(settings_, in),
      trainer_(settings_, resolved_config_, job),
      threshold_selector_(settings_, resolved_config_, job),
      training_pool_(settings_.memory * megabyte, Random(settings_.seed)[-2]),
      evaluation_pool_(settings_.memory * megabyte / 2, Random(settings_.seed)[-3]) {
  learning_curve_.reserve(4 * curve_point_count + 2);
  if (settings_.online && !settings_.validate.empty())
    fail(
        "validate: must be empty when online is true, because online training uses every "
        "recording");
  for (const int recording : settings_.validate)
    if (recording >= job.recording_count)
      fail("validate: recording index {} is out of range; expected 0 to {}", recording,
           job.recording_count - 1);
}

bool TrainingState::is_held_out(int recording) const {
  return std::ranges::find(settings_.validate, recording) != settings_.validate.end();
}

void TrainingState::add_segment(int recording, const LabelledSegment& segment) {
  if (job_.pass_index == 1)
    add_evaluation_segment(recording, segment);
  else if (!is_held_out(recording) || validation_counts_)
    training_pool_.add_segment(job_.pass_index, recording, segment);
}

void TrainingState::add_evaluation_segment(int recording, const LabelledSegment& segment) {
  evaluation_pool_.add_segment(0, recording, segment);
}

std::vector<ExamplePool::Entry> TrainingState::get_evaluation_entries(bool held_out) const {
  auto entries = evaluation_pool_.get_entries();
  std::erase_if(entries,
                [&](auto& entry) { return is_held_out(entry.recording_index) != held_out; });
  return entries;
}

void TrainingState::run_online_step(const LabelledSegment& history, Range newest_frames) {
  LabelledSegment crop = history;
  crop.frames = newest_frames;
  sampler_.set_segments({&history, 1}, settings_.crop);
  record_loss(trainer_.run_step(sampler_, &crop), curve_point_count);
}

void TrainingState::record_loss(double loss, Index report_interval) {
  loss_sum_ += loss;
  ++loss_count_;
  if (trainer_.get_step_count() % report_interval != 0) return;
  Progress point{trainer_.get_step_count(), settings_.online ? 0 : settings_.steps,
                 loss_sum_ / loss_count_, NAN};
  loss_sum_ = 0;
  loss_count_ = 0;
  if (!validation_counts_ && !settings_.online &&
      (learning_curve_.size() + 1) % points_per_validation == 0) {
    const CountsByThreshold validation_counts =
        threshold_selector_.evaluate_network(get_network(), get_evaluation_entries(true));
    point.validation_risk =
        ThresholdSelector::sum_selected_counts(
            validation_counts,
            threshold_selector_.select_thresholds(
                validation_counts, threshold_selector_.evaluate_network(get_network(), {})))
            .avr(settings_.risk.costs);
  }
  // Drop every other point when the curve is full, to bound memory on an unbounded stream.
  if (std::ssize(learning_curve_) > 4 * curve_point_count)
    std::erase_if(learning_curve_, [n = 0](const Progress& /*point*/) mutable { return n++ % 2; });
  learning_curve_.push_back(point);
  job_.on_progress(point);
}

void TrainingState::train_until_step(Index step) {
  training_pool_.evict_passes_before(job_.pass_index - pooled_pass_count + 1);
  std::vector<LabelledSegment> segments;
  for (ExamplePool::Entry& entry : training_pool_.get_entries())
    segments.push_back(std::move(entry.segment));
  sampler_.set_segments(segments, settings_.crop);
  if (sampler_.get_label_count() == 0)
    fail("nothing to learn: the training data contains no labels");
  while (trainer_.get_step_count() < step && !is_cancelled())
    record_loss(trainer_.run_step(sampler_),
                std::max<Index>(settings_.steps / curve_point_count, 1));
}

void TrainingState::end_pass() {
  if (settings_.online) return finish_training();
  if (is_cancelled()) return;
  // The steps for pass 0 are deferred until pass 1 has collected the evaluation data.
  if (job_.pass_index == 0) return;
  const Index remaining_step_count = std::max<Index>(settings_.steps - settings_.first_step, 0);
  train_until_step(settings_.first_step +
                   remaining_step_count * job_.pass_index / settings_.passes);
  if (is_cancelled()) return;
  const bool is_last = job_.pass_index == settings_.passes;
  const bool refits_next =
      settings_.refit > 0 && trainer_.get_step_count() >= (1 - settings_.refit) * settings_.steps;
  if (!validation_counts_ && (is_last || refits_next))
    validation_counts_ =
        threshold_selector_.evaluate_network(get_network(), get_evaluation_entries(true));
  if (is_last) finish_training();
}

void TrainingState::finish_training() {
  training_counts_ =
      threshold_selector_.evaluate_network(get_network(), get_evaluation_entries(false));
  is_finished_ = true;
  if (settings_.online && (*training_counts_)[0][0].get_label_count() == 0 &&
      trainer_.get_step_count() == 0)
    fail("nothing to learn: the stream ended before the first training step");
}

std::optional<TrainingResult> TrainingState::get_training_result() const {
  const CountsByThreshold training = training_counts_
                                         ? *training_counts_
                                         : threshold_selector_.evaluate_network(get_network(), {});
  const CountsByThreshold validation =
      validation_counts_
          ? *validation_counts_
          : threshold_selector_.evaluate_network(get_network(), get_evaluation_entries(true));
  const auto threshold_indices = threshold_selector_.select_thresholds(training, validation);

  TrainSettings settings = settings_;
  settings.network.store_weights(get_network());
  settings.threshold = resolved_config_.threshold;
  settings.threshold.level = threshold_selector_.get_thresholds(threshold_indices);
  settings.find_intervals = resolved_config_.find_intervals;
  settings.first_step = is_finished_ ? 0 : trainer_.get_step_count();
  Value metadata = serialize_params(settings.params());
  const auto create_entry = [&](const char* type) {
    Value entry = Value::map({{"use", encode(type)}});
    entry.merge_items(metadata[type]);
    return entry;
  };
  TrainingResult result{create_entry("network"),
                        create_entry(settings.network.intervals ? "find_intervals" : "threshold"),
                        {},
                        settings_.save};
  std::erase_if(metadata.items, [](const Value& item) {
    return item.key == "network" || item.key == "threshold" || item.key == "find_intervals" ||
           item.key == "save";
  });

  const Costs& costs = settings_.risk.costs;
  metadata.set_item(
      "fit", encode_error_summary(
                 ThresholdSelector::sum_selected_counts(training, threshold_indices), costs));
  if (const Counts held_out = ThresholdSelector::sum_selected_counts(validation, threshold_indices);
      held_out.get_label_count() > 0)
    metadata.set_item("validation", encode_error_summary(held_out, costs));
  Value curve = Value::map({{"step", Value::create_list()},
                            {"loss", Value::create_list()},
                            {"validation_risk", Value::create_list()}});
  for (const Progress& point : learning_curve_) {
    curve.items[0].items.push_back(encode(point.step));
    curve.items[1].items.push_back(encode_rounded(point.loss));
    curve.items[2].items.push_back(encode_rounded(point.validation_risk));
  }
  metadata.set_item("curve", curve);
  result.training = metadata;
  return result;
}

}  // namespace avrflow
