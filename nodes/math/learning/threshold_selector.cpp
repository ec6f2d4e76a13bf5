#include "nodes/math/learning/threshold_selector.hpp"

#include "nodes/math/learning/example_events.hpp"
#include "nodes/math/risk/scorer.hpp"

namespace avrflow {
namespace {

/// Returns 37 thresholds t, with the log odds of t / nominal_peak_score from -4 to 3.2 by 0.2.
std::vector<double> create_candidate_thresholds(double nominal_peak_score) {
  std::vector<double> thresholds;
  for (int i = -20; i <= 16; ++i)
    thresholds.push_back(std::round(1000 * nominal_peak_score / (1 + std::exp(-0.2 * i))) / 1000);
  return thresholds;
}

/// Returns the index of the default threshold. A calibrated network needs index 20 (0.5 *
/// nominal_peak_score). Networks are underconfident on new recordings, so the default is index 15
/// (0.27). If the loss has miss > false_alarm, the offset of 5 is scaled by false_alarm / miss.
Index get_default_threshold_index(const Costs& loss_costs) {
  return 20 - (loss_costs.miss > loss_costs.false_alarm
                   ? std::lround(5 * loss_costs.false_alarm / loss_costs.miss)
                   : 5);
}

/// Returns the index decrement for the miss / false_alarm ratio that `risk_costs` has beyond
/// `loss_costs`: 0.7 of its logarithm, since a network's log odds are too extreme.
Index compute_cost_index_offset(const Costs& risk_costs, const Costs& loss_costs) {
  const double odds =
      risk_costs.miss * loss_costs.false_alarm / (risk_costs.false_alarm * loss_costs.miss);
  return std::isnan(odds) ? 0 : std::lround(std::clamp(3.5 * std::log(odds), -40.0, 40.0));
}

/// An atypical recording can favour a very low threshold, which gives many false alarms on noisy
/// ones. Validation counts below this index (0.1 * nominal_peak_score) use the counts at it.
constexpr Index min_validation_threshold_index = 9;

}  // namespace

ThresholdSelector::ThresholdSelector(const TrainSettings& settings,
                                     const ResolvedTrainingConfig& config, Job& job)
    : settings_(settings), config_(config), job_(job) {
  // Losses that reward one detection per label give a zone sum near 1; the others fill the zone.
  const Loss& loss = config.losses.back();
  const bool fills_zone = loss.loss_type == LossType::box;
  const double zone = config.peak_picker.get_window().zone;
  const double nominal_peak_score = 1 + (fills_zone                             ? 2 * zone
                                         : loss.loss_type == LossType::gaussian ? zone / 2
                                                                                : 0);
  const auto& configured_thresholds = config.threshold.level;
  for (int c = 0; c < std::ssize(settings.network.classes); ++c)
    thresholds_.push_back(
        configured_thresholds.empty()
            ? create_candidate_thresholds(nominal_peak_score)
            : std::vector{configured_thresholds[c % configured_thresholds.size()]});
}

CountsByThreshold ThresholdSelector::evaluate_recording(
    const Network& network, std::span<const ExamplePool::Entry> entries) const {
  const bool has_intervals = settings_.network.intervals;
  std::vector<float> min_scores(thresholds_.size());
  for (std::size_t c = 0; c < thresholds_.size(); ++c)
    min_scores[c] = static_cast<float>(thresholds_[c][0]);
  ExampleEvents events = has_intervals
                             ? collect_intervals(network, config_, entries, thresholds_.size())
                             : collect_points(network, config_, entries, min_scores);
  auto& [detections, labels] = events;
  std::vector<Range> ignored;
  Index sample_count = 0;
  for (const auto& [recording, segment] : entries) {
    const Range samples = segment.convert_to_samples(segment.frames);
    for (const Range range : segment.ignored)
      if (!range.clip_to_range(samples).empty()) ignored.push_back(range.clip_to_range(samples));
    sample_count += samples.size();
  }

  // The tolerance in this recording's samples, whose rate may differ from the resampled rate.
  const double frames = config_.out.clock.convert_to_frames(settings_.risk.tolerance);
  const ScoringRule rule{get_tolerance_samples({}, {frames * entries[0].segment.step.get_value()}),
                         has_intervals ? std::optional(ScoringRule::default_overlap) : std::nullopt,
                         settings_.risk.costs};
  CountsByThreshold counts_by_threshold(thresholds_.size());
  for (std::size_t c = 0; c < thresholds_.size(); ++c) {
    for (Event& event : detections[c]) event.label = 0;
    for (const Evaluation& evaluation :
         evaluate_thresholds(thresholds_[c], labels[c], detections[c], ignored, rule, 1))
      counts_by_threshold[c].emplace_back(evaluation.total).sample_count = sample_count;
  }
  return counts_by_threshold;
}

CountsByThreshold ThresholdSelector::evaluate_network(
    const Network& network, std::span<const ExamplePool::Entry> entries) const {
  std::vector<std::span<const ExamplePool::Entry>> recordings;
  while (!entries.empty()) {
    const auto next = std::ranges::upper_bound(entries, entries[0].recording_index, {},
                                               &ExamplePool::Entry::recording_index);
    recordings.emplace_back(entries.begin(), next);
    entries = {next, entries.end()};
  }
  std::vector<CountsByThreshold> recording_counts(recordings.size());
  job_.run_parallel_for(static_cast<int>(recording_counts.size()), [&](int i) {
    recording_counts[i] = evaluate_recording(network, recordings[i]);
  });
  CountsByThreshold total;
  for (std::size_t c = 0; c < thresholds_.size(); ++c) {
    total.emplace_back(thresholds_[c].size());
    for (const CountsByThreshold& counts_by_threshold : recording_counts)
      for (std::size_t i = 0; i < thresholds_[c].size(); ++i)
        total[c][i] += counts_by_threshold[c][i];
  }
  return total;
}

// Costs are noisy and have plateaus, so they are smoothed over 7 thresholds. Selects the threshold
// nearest the default whose cost is within sampling noise of the minimum.
std::vector<std::size_t> ThresholdSelector::select_thresholds(
    const CountsByThreshold& training_counts, const CountsByThreshold& validation_counts) const {
  const Costs& costs = settings_.risk.costs;
  const Costs& loss_costs = config_.losses.back().costs;
  const Index index_offset = compute_cost_index_offset(costs, loss_costs);
  const Index default_index = get_default_threshold_index(loss_costs) - index_offset;
  const Index min_validation_index =
      std::max<Index>(min_validation_threshold_index - std::max<Index>(index_offset, 0), 0);
  std::vector<std::size_t> selected_indices;
  for (std::size_t c = 0; c < thresholds_.size(); ++c) {
    const Index threshold_count = std::ssize(thresholds_[c]);
    std::vector<double> risks(threshold_count);
    const auto compute_cost_at = [&](const CountsByThreshold& counts_by_threshold, Index i,
                                     Index min_index) {
      return counts_by_threshold[c][std::min(std::max(i, min_index), threshold_count - 1)]
          .compute_cost(costs);
    };
    for (Index i = 0; i < threshold_count; ++i)
      for (Index k = -3; k <= 3; ++k)
        risks[i] += (4 - std::abs(k)) / 16.0 *
                    (compute_cost_at(training_counts, i + k, 0) +
                     compute_cost_at(validation_counts, i + k, min_validation_index));
    Index best_index = std::ranges::min_element(risks) - risks.begin();
    const double max_acceptable_risk =
        1.02 * risks[best_index] +
        std::sqrt((risks[best_index] + 1) * std::min(costs.miss, costs.false_alarm));
    for (Index i = 0; i < threshold_count; ++i)
      if (risks[i] <= max_acceptable_risk &&
          std::abs(i - default_index) < std::abs(best_index - default_index))
        best_index = i;
    selected_indices.push_back(best_index);
  }
  return selected_indices;
}

std::vector<double> ThresholdSelector::get_thresholds(
    const std::vector<std::size_t>& selected_indices) const {
  std::vector<double> result;
  for (std::size_t c = 0; c < selected_indices.size(); ++c)
    result.push_back(thresholds_[c][selected_indices[c]]);
  return result;
}

Counts ThresholdSelector::sum_selected_counts(const CountsByThreshold& counts_by_threshold,
                                              const std::vector<std::size_t>& selected_indices) {
  Counts sum;
  for (std::size_t c = 0; c < selected_indices.size(); ++c)
    sum += counts_by_threshold[c][selected_indices[c]];
  sum.sample_count = counts_by_threshold[0][0].sample_count;
  return sum;
}

}  // namespace avrflow
