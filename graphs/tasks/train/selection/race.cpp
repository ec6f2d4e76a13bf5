#include "graphs/tasks/train/selection/race.hpp"

#include "graphs/spec/json.hpp"
#include "nodes/math/learning/error_summary.hpp"

namespace avrflow {

namespace {

constexpr int first_fold_count = 2;
constexpr Schedule trial_schedule{1200, 2e10};
/// Shorter trials say little about the final training, so a lower effort tries fewer variants.
constexpr double min_trial_effort = 0.4;
constexpr double max_work = 4.5e11;
/// In misses per label.
constexpr double max_accepted_harm = 0.02;
constexpr double min_relevant_gain = 0.005;
constexpr double min_large_gain = 0.03;
/// A network that has seen no sign flips finds this share of inverted events only if its training
/// data has both signs.
constexpr double min_inverted_recall = 0.4;

}  // namespace

Race::Race(const TrainingSetup& setup, const CrossValidator& validator, SelectionSummary& summary)
    : setup_(setup),
      validator_(validator),
      summary_(summary),
      best_{"first candidate", derive_first_candidate(setup),
            trial_schedule * std::max(setup.options.effort, min_trial_effort)},
      remaining_work_(max_work * setup.options.effort) {}

double Race::estimate_noise(HeldOutRisk held_out) const {
  const Costs& costs = setup_.options.cost;
  const double error_cost = (costs.miss + costs.false_alarm) / 2 / held_out.label_count;
  return 0.12 * held_out.risk + std::sqrt(held_out.risk * error_cost) + 0.5 * error_cost;
}

double Race::compute_risk_limit(HeldOutRisk best, Criterion criterion) const {
  const double noise = estimate_noise(best);
  const double miss_cost = setup_.options.cost.miss;
  switch (criterion) {
    case Criterion::no_clear_harm:
      return best.risk + std::max(noise, max_accepted_harm * miss_cost);
    case Criterion::within_noise:
      return best.risk + noise / 2;
    case Criterion::no_harm:
      return best.risk + min_relevant_gain * miss_cost;
    case Criterion::small_gain:
      return best.risk - std::max(noise / 4, min_relevant_gain * miss_cost);
    case Criterion::gain:
      return best.risk - std::max(noise, min_relevant_gain * miss_cost);
    default:
      return best.risk - std::max(noise, min_large_gain * miss_cost);
  }
}

HeldOutRisk Race::measure_risk(Trial& trial, int fold_count) {
  remaining_work_ -= validator_.estimate_fold_work(trial) *
                     static_cast<double>(std::max<Index>(fold_count - std::ssize(trial.models), 0));
  validator_.run_folds(trial, fold_count);
  return validator_.measure_risk(trial, fold_count);
}

Race::Comparison Race::measure_challenger(Trial& challenger, int fold_count) {
  const HeldOutRisk best = measure_risk(best_, fold_count);
  return {fold_count, measure_risk(challenger, fold_count).risk, best};
}

VariantResult Race::Comparison::summarise(const std::string& name) const {
  return {name, fold_count, round_to_digits(risk), round_to_digits(best.risk)};
}

VariantResult Race::compare_with_best(Trial& challenger, Criterion criterion) {
  Comparison comparison = measure_challenger(challenger, first_fold_count);
  if (comparison.risk <=
      compute_risk_limit(comparison.best, criterion) + estimate_noise(comparison.best))
    comparison = measure_challenger(challenger, validator_.get_fold_count());
  VariantResult result = comparison.summarise(challenger.name);
  result.is_chosen = comparison.risk <= compute_risk_limit(comparison.best, criterion);
  return result;
}

bool Race::is_affordable(const Trial& challenger) const {
  const int trial_count = best_.models.empty() ? 2 : 1;
  return remaining_work_ >=
         trial_count * first_fold_count * validator_.estimate_fold_work(challenger);
}

// A variant may not apply, or the user's settings may override all that it changes.
bool Race::changes_training(const Candidate& candidate) const {
  const auto serialize_arguments = [&](const Candidate& c) {
    return format_json(
        derive_training_run(setup_, c, setup_.statistics, {1, 1}).arguments.settings);
  };
  return serialize_arguments(candidate) != serialize_arguments(best_.candidate);
}

Candidate Race::select_candidate() {
  std::vector<VariantResult>& results = summary_.variants;
  for (const Variant& variant : list_variants(setup_)) {
    Trial challenger{variant.name, best_.candidate, best_.schedule};
    variant.apply(challenger.candidate);
    if (!changes_training(challenger.candidate)) continue;
    auto result = std::ranges::find(results, variant.name, &VariantResult::name);
    if (result == results.end()) {
      if (!is_affordable(challenger)) continue;
      const HeldOutRisk best =
          measure_risk(best_, std::max(static_cast<int>(best_.models.size()), first_fold_count));
      Criterion criterion = variant.criterion;
      if (criterion == Criterion::sign_evidence)
        criterion = validator_.measure_inverted_recall(best_) >= min_inverted_recall
                        ? Criterion::no_clear_harm
                        : Criterion::large_gain;
      // With few errors, there is too little to gain.
      if (compute_risk_limit(best, criterion) < 0) continue;
      result = results.insert(results.end(), compare_with_best(challenger, criterion));
    }
    if (result->is_chosen) best_ = std::move(challenger);
  }
  if (setup_.options.look_ahead && !summary_.unlimited_look_ahead) {
    Trial unlimited{"unlimited look-ahead", best_.candidate, best_.schedule};
    unlimited.candidate.limits_look_ahead = false;
    unlimited.candidate.sums_zone = true;
    summary_.unlimited_look_ahead =
        measure_challenger(unlimited, validator_.get_fold_count()).summarise(unlimited.name);
  }
  return best_.candidate;
}

}  // namespace avrflow
