#include "graphs/model/model.hpp"

namespace avrflow {

namespace {

/// Leaves `field` alone where `value` is absent.
void decode_if_present(const Value& value, auto& field) {
  if (value) decode(value, field);
}

std::optional<TrainingErrors> parse_errors(const Value& section) {
  if (!section) return std::nullopt;
  TrainingErrors errors;
  decode_if_present(section["labels"], errors.label_count);
  decode_if_present(section["misses"], errors.miss_count);
  decode_if_present(section["false_alarms"], errors.false_alarm_count);
  decode_if_present(section["avr"], errors.avr);
  decode_if_present(section["f1"], errors.f1);
  decode_if_present(section["drift"], errors.mean_offset);
  decode_if_present(section["whole_recordings"], errors.has_whole_recordings);
  decode_if_present(section["f1_interval"], errors.f1_interval);
  decode_if_present(section["fold_f1"], errors.fold_f1_scores);
  decode_if_present(section["unit"], errors.unit);
  decode_if_present(section["unit_count"], errors.unit_count);
  return errors;
}

}  // namespace

TrainingMetadata TrainingMetadata::parse_section(const Value& section) {
  TrainingMetadata metadata;
  Value risk = section["risk"];
  decode_if_present(risk["tolerance"], metadata.tolerance);
  std::erase_if(risk.items, [](const Value& item) { return item.key == "tolerance"; });
  decode_if_present(risk, metadata.costs);
  decode_if_present(section["only"], metadata.label_classes);
  for (const Value& loss : section["loss"].items)
    decode_if_present(loss["form"], metadata.losses.emplace_back());
  decode_if_present(section["steps"], metadata.step_count);
  decode_if_present(section["first_step"], metadata.completed_step_count);
  decode_if_present(section["online"], metadata.is_online);
  decode_if_present(section["balance"], metadata.balance);
  metadata.fit = parse_errors(section["fit"]);
  metadata.validation = parse_errors(section["validation"]);
  metadata.augmentation = section["augment"];
  decode_if_present(section["selection"], metadata.selection);
  metadata.curve = section["curve"];
  return metadata;
}

}  // namespace avrflow
