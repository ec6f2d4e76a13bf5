// Matches detections with labels class by class, and counts the outcomes.
#pragma once

#include "nodes/math/risk/interval_matcher.hpp"

namespace avrflow {

struct ScoringRule {
  static constexpr double default_overlap = 0.5;

  Index tolerance = 0;  ///< In samples.
  /// For intervals, the minimum intersection over union of a hit; unset for points.
  std::optional<double> overlap;
  Costs costs;
  /// Only the counts and their cost are needed, not the distances.
  bool is_count_only = false;
};

class Scorer {
 public:
  /// `class_indices` has the detection class of each label class, or -1; see `map_classes`.
  Scorer(ScoringRule rule, int class_count, std::vector<int> class_indices);

  /// Adds the events and the boundaries that lie in `window`, which must follow the previous one.
  /// Both lists are sorted by sample. Returns the outcomes that became final.
  std::span<const Outcome> add_events(std::span<const Event> labels,
                                      std::span<const Event> detections,
                                      std::span<const Range> ignored, Range window, bool is_last);
  /// Scores complete lists. The hits and misses of a call do not depend on earlier ones.
  std::span<const Outcome> score_all(std::span<const Event> labels,
                                     std::span<const Event> detections,
                                     std::span<const Range> ignored) {
    constexpr Index max_sample = (Index{1} << 62) - 1;
    return add_events(labels, detections, ignored, {-max_sample, max_sample}, true);
  }
  /// Without sample counts.
  const std::vector<Counts>& get_class_counts() const { return counts_; }

 private:
  struct Boundary {
    Index sample;
    bool is_start;
    bool is_label;
    Event interval;
  };

  void add_points(std::span<const Event> labels, std::span<const Event> detections,
                  std::span<const Range> ignored, Range window, bool is_last);
  void list_boundaries(std::span<const Event> intervals, bool is_label, Range window);
  void add_boundaries(std::span<const Range> ignored, Range window, bool is_last);

  ScoringRule rule_;
  std::vector<int> class_indices_;
  std::vector<Matcher> point_matchers_;
  std::vector<IntervalMatcher> interval_matchers_;
  std::vector<Counts> counts_;
  std::vector<Outcome> outcomes_;
  std::vector<Boundary> boundaries_;
  Index ignored_count_ = 0;  ///< Before the current position.
};

/// The result of scoring a complete recording.
struct Evaluation {
  std::vector<Outcome> outcomes;
  std::vector<Counts> class_counts;
  Counts total;
};

/// The lists may be in any order. Empty `class_indices` means that the labels have the detections'
/// classes.
Evaluation evaluate_events(std::vector<Event> labels, std::vector<Event> detections,
                           std::span<const Range> ignored, const ScoringRule& rule, int class_count,
                           std::vector<int> class_indices = {});

/// The result of `evaluate_events`, without outcomes, for the detections whose score reaches each
/// of the ascending `thresholds`.
std::vector<Evaluation> evaluate_thresholds(std::span<const double> thresholds,
                                            const std::vector<Event>& labels,
                                            std::vector<Event> detections,
                                            std::span<const Range> ignored, const ScoringRule& rule,
                                            int class_count,
                                            const std::vector<int>& class_indices = {});

}  // namespace avrflow
