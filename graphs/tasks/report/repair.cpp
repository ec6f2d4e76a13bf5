#include "graphs/tasks/report/repair.hpp"

#include "graphs/model/channels.hpp"
#include "graphs/tasks/score/score.hpp"

namespace avrflow {
namespace {

/// Returns the index of the class `name`, and appends the class if it is absent.
int find_or_add_class(Labels& labels, const std::string& name) {
  const auto position = std::ranges::find(labels.classes, name) - labels.classes.begin();
  if (position == std::ssize(labels.classes)) labels.classes.push_back(name);
  return static_cast<int>(position);
}

/// Returns null for a label in an ignored range, or of a class that the model does not have.
const Outcome* find_label_outcome(const Comparison& comparison, Index label, int detection_class) {
  for (auto candidate =
           std::ranges::lower_bound(comparison.outcomes, label, {}, &Outcome::get_sample);
       candidate != comparison.outcomes.end() && candidate->get_sample() == label; ++candidate)
    if (candidate->detection.label == detection_class &&
        (candidate->type == Outcome::Type::hit || candidate->type == Outcome::Type::miss))
      return &*candidate;
  return nullptr;
}

/// Moves each boundary that is within `tolerance` of the detection's. If that is a point, an end of
/// the label stays, unless the start passes it.
void move_label(Event& label, const Event& detection, Index tolerance) {
  const auto move_boundary = [&](Index from, Index to) {
    return std::abs(to - from) <= tolerance ? to : from;
  };
  const Index end =
      detection.length > 0 ? move_boundary(label.get_end(), detection.get_end()) : label.get_end();
  label.sample = move_boundary(label.sample, detection.sample);
  if (label.length > 0) label.length = std::max<Index>(end - label.sample, 1);
}

Labels list_suspect_labels(const Comparison& comparison) {
  const auto& classes = comparison.detections.classes;
  Labels suspects{.rate = comparison.detections.rate};
  for (const std::string& name : classes)
    for (const char* const prefix : {"missing", "spurious"})
      suspects.classes.push_back(prefix + (classes.size() > 1 ? " " + name : ""));
  for (const Outcome& outcome : comparison.outcomes) {
    const bool is_spurious = outcome.type == Outcome::Type::miss;
    if (is_spurious || outcome.type == Outcome::Type::false_alarm)
      suspects.events.push_back({outcome.get_sample(), outcome.detection.score,
                                 2 * outcome.detection.label + is_spurious, 0,
                                 outcome.get_length()});
  }
  sort_events(suspects.events);
  return suspects;
}

}  // namespace

Params RepairOptions::params() {
  return {
      param("tolerance", tolerance,
            "The maximum displacement of a label; by default twice the training tolerance, since "
            "both the label and the detection may be displaced.")
          .require_integer_samples(),
      param("add_missing", add_missing, "Add a label at each false alarm."),
      param("drop_spurious", drop_spurious, "Remove the labels that have no matching detection.")};
}

RepairResult repair_labels(const Model& model, Recording& recording,
                           const RepairOptions& repair_options, const RunOptions& options) {
  const CallScope call;
  RiskOptions risk = model.complete_risk_options({});
  if (risk.tolerance) risk.tolerance->amount *= 2;
  if (repair_options.tolerance) risk.tolerance = repair_options.tolerance;
  if (model.has_intervals()) recording.enable_intervals();
  choose_channels(model.get_input(), {&recording, 1});
  const auto& trained_classes = model.get_training().label_classes;
  const bool has_other_classes =
      recording.get_requested_classes().empty() && !trained_classes.empty();
  const Labels original_labels = recording.get_labels();
  Recording selected = recording.copy_with_classes(
      has_other_classes ? trained_classes : recording.get_requested_classes());
  const Comparison comparison =
      InstrumentedModel(model).compare_with_labels(selected, risk, options);
  const auto& classes = comparison.detections.classes;
  RepairResult result{comparison.reference_labels, list_suspect_labels(comparison),
                      comparison.signal.clock};
  Labels& labels = result.labels;
  labels.events.clear();
  labels.ignored = original_labels.ignored;  // Without the signal's gaps.

  const std::vector<int> class_indices = map_classes(labels.classes, classes);
  for (Event label : comparison.reference_labels.events) {
    const Outcome* const label_outcome =
        find_label_outcome(comparison, label.sample, class_indices[label.label]);
    if (label_outcome && label_outcome->type == Outcome::Type::hit) {
      const Index old_sample = label.sample;
      move_label(label, label_outcome->detection, *comparison.tolerance);
      result.displacements.push_back(label.sample - old_sample);
    } else if (label_outcome && repair_options.drop_spurious) {
      continue;
    }
    labels.events.push_back(label);
  }
  const bool is_single_class = classes.size() == 1 && labels.classes.size() == 1;
  for (const Outcome& outcome : comparison.outcomes)
    if (repair_options.add_missing && outcome.type == Outcome::Type::false_alarm)
      labels.events.push_back(
          {outcome.detection.sample, 1,
           is_single_class ? 0 : find_or_add_class(labels, classes[outcome.detection.label]), 0,
           outcome.detection.length});
  for (const Event& label : original_labels.events)
    if (const std::string& name = original_labels.classes[label.label];
        std::ranges::count(comparison.reference_labels.classes, name) == 0)
      labels.events.push_back(
          {label.sample, label.score, find_or_add_class(labels, name), 0, label.length});
  sort_events(labels.events);
  return result;
}

}  // namespace avrflow
