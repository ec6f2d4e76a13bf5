#include "graphs/tasks/train/validation/estimate.hpp"

#include "nodes/math/learning/error_summary.hpp"
#include "nodes/math/risk/statistics/bootstrap.hpp"

namespace avrflow {

Value estimate_errors(const Folds& folds, std::span<const HeldOutRecording> recordings,
                      std::span<const Calibration> calibrations, std::span<const double> level,
                      const Costs& costs) {
  Counts total;
  std::vector<Counts> fold_counts(folds.fold_count);
  std::map<int, Counts> counts_by_unit;
  for (const HeldOutRecording& recording : recordings) {
    const Counts counts = count_errors(recording, calibrations, level);
    const Folds::Part& part = folds.parts[recording.part_index];
    for (Counts* const sum :
         {&total, &fold_counts[part.fold_index], &counts_by_unit[part.unit_index]})
      *sum += counts;
  }
  if (total.get_label_count() == 0) return {};
  std::vector<Counts> units;
  units.reserve(counts_by_unit.size());
  for (const auto& [unit_index, counts] : counts_by_unit) units.push_back(counts);
  Value fold_scores = Value::create_list();
  for (const Counts& counts : fold_counts)
    fold_scores.items.push_back(encode_rounded(counts.hits > 0 ? counts.f1() : 0));
  Value interval = Value::create_list();
  for (const double bound : estimate_f1_interval(units))
    interval.items.push_back(encode_rounded(bound));
  Value summary = encode_error_summary(total, costs);
  summary.merge_items(Value::map({{"f1_interval", interval},
                                  {"fold_f1", fold_scores},
                                  {"unit", encode(folds.unit)},
                                  {"unit_count", encode(std::ssize(units))},
                                  {"whole_recordings", encode(folds.unit != FoldUnit::segment)}}));
  return summary;
}

}  // namespace avrflow
