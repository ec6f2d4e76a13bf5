#include "nodes/math/risk/scorer.hpp"

#include <tuple>

namespace avrflow {

Scorer::Scorer(ScoringRule rule, int class_count, std::vector<int> class_indices)
    : rule_(std::move(rule)),
      class_indices_(std::move(class_indices)),
      counts_(class_count, {.has_intervals = rule_.overlap.has_value()}) {
  if (rule_.overlap)
    interval_matchers_.assign(class_count, IntervalMatcher(*rule_.overlap));
  else
    point_matchers_.assign(
        class_count,
        Matcher(rule_.tolerance, !rule_.is_count_only || !rule_.costs.displacement.empty()));
}

std::span<const Outcome> Scorer::add_events(std::span<const Event> labels,
                                            std::span<const Event> detections,
                                            std::span<const Range> ignored, Range window,
                                            bool is_last) {
  outcomes_.clear();
  if (rule_.overlap) {
    boundaries_.clear();
    list_boundaries(labels, true, window);
    list_boundaries(detections, false, window);
    add_boundaries(ignored, window, is_last);
  } else {
    add_points(labels, detections, ignored, window, is_last);
  }
  for (const Outcome& outcome : outcomes_)
    counts_[outcome.detection.label].add_outcome(outcome, rule_.costs, rule_.tolerance);
  return outcomes_;
}

void Scorer::add_points(std::span<const Event> labels, std::span<const Event> detections,
                        std::span<const Range> ignored, Range window, bool is_last) {
  for (auto* const events : {&labels, &detections})
    *events = {std::ranges::lower_bound(*events, window.begin, {}, &Event::sample),
               std::ranges::lower_bound(*events, window.end, {}, &Event::sample)};
  while (!labels.empty() || !detections.empty()) {
    const bool is_label =
        detections.empty() || (!labels.empty() && labels[0].sample <= detections[0].sample);
    auto& source_events = is_label ? labels : detections;
    Event event = source_events[0];
    source_events = source_events.subspan(1);
    if (is_label) event.label = class_indices_[event.label];
    if (event.label >= 0)
      point_matchers_[event.label].add_event(event, is_label, is_ignored(ignored, event.sample),
                                             outcomes_);
  }
  for (Matcher& matcher : point_matchers_)
    matcher.advance_to_sample(is_last ? std::numeric_limits<Index>::max() : window.end, outcomes_);
}

void Scorer::list_boundaries(std::span<const Event> intervals, bool is_label, Range window) {
  for (Event interval : intervals) {
    if (interval.sample >= window.end) break;
    if (is_label) interval.label = class_indices_[interval.label];
    if (interval.label < 0) continue;
    if (window.contains(interval.sample))
      boundaries_.push_back({interval.sample, true, is_label, interval});
    if (window.contains(interval.get_end() - 1))
      boundaries_.push_back({interval.get_end(), false, is_label, interval});
  }
}

void Scorer::add_boundaries(std::span<const Range> ignored, Range window, bool is_last) {
  std::ranges::sort(boundaries_, {}, [](const Boundary& b) {
    return std::tuple(b.sample, b.is_start, b.is_label, b.interval.sample, b.interval.score);
  });
  auto advance_matcher = [&, previous = window.begin](int class_index, Index sample) mutable {
    for (; !ignored.empty(); ignored = ignored.subspan(1)) {
      ignored_count_ += ignored[0].clip_to_range({previous, sample}).size();
      if (ignored[0].end > sample) break;
    }
    previous = sample;
    interval_matchers_[class_index].advance_to_position({sample, sample - ignored_count_},
                                                        counts_[class_index]);
  };
  for (const auto& [sample, is_start, is_label, interval] : boundaries_) {
    advance_matcher(interval.label, sample);
    IntervalMatcher& matcher = interval_matchers_[interval.label];
    // Also before the boundary, so that the running counts do not depend on the windows.
    matcher.emit_outcomes(outcomes_);
    is_start ? matcher.open_interval(interval, is_label)
             : matcher.close_interval(interval.sample, is_label);
  }
  for (int c = 0; c < std::ssize(interval_matchers_); ++c) {
    advance_matcher(c, window.end);
    is_last ? interval_matchers_[c].finish_stream(outcomes_)
            : interval_matchers_[c].emit_outcomes(outcomes_);
  }
}

Evaluation evaluate_events(std::vector<Event> labels, std::vector<Event> detections,
                           std::span<const Range> ignored, const ScoringRule& rule, int class_count,
                           std::vector<int> class_indices) {
  if (class_indices.empty()) {
    class_indices.resize(class_count);
    std::iota(class_indices.begin(), class_indices.end(), 0);
  }
  sort_events(labels);
  sort_events(detections);
  Scorer scorer(rule, class_count, std::move(class_indices));
  const auto outcomes = scorer.score_all(labels, detections, ignored);
  Evaluation evaluation{{outcomes.begin(), outcomes.end()}, scorer.get_class_counts()};
  for (const Counts& counts : evaluation.class_counts) evaluation.total += counts;
  return evaluation;
}

std::vector<Evaluation> evaluate_thresholds(std::span<const double> thresholds,
                                            const std::vector<Event>& labels,
                                            std::vector<Event> detections,
                                            std::span<const Range> ignored, const ScoringRule& rule,
                                            int class_count,
                                            const std::vector<int>& class_indices) {
  sort_events(detections);
  std::vector<Evaluation> evaluations;
  for (const double threshold : thresholds) {
    const auto removed_count = std::erase_if(detections, [&](const Event& event) {
      return event.score < static_cast<float>(threshold);
    });
    const Evaluation evaluation =
        removed_count == 0 && !evaluations.empty()
            ? evaluations.back()
            : evaluate_events(labels, detections, ignored, rule, class_count, class_indices);
    evaluations.push_back({{}, evaluation.class_counts, evaluation.total});
  }
  return evaluations;
}

}  // namespace avrflow
