// Counts which classes are mistaken for which.
#pragma once

#include "nodes/math/risk/scorer.hpp"

namespace avrflow {

/// Pairs the misses with the extra detections of other classes, by the same rule as hits.
class ConfusionCounter {
 public:
  /// Errors wait at least this many samples for a partner.
  static constexpr Index period = 1 << 16;

  ConfusionCounter(const ScoringRule& rule, int class_count);

  void add_outcomes(std::span<const Outcome> outcomes);
  /// Counts the pairs so far, and the errors that lie too far before `sample` to find a partner.
  void advance_to_sample(Index sample);
  void finish_stream() { advance_to_sample(std::numeric_limits<Index>::max()); }
  /// By label class, then by detected class. Each has one more index, which means none.
  const std::vector<Index>& get_counts() const { return counts_; }

 private:
  void count_pair(int label_class, int detected_class) {
    ++counts_[label_class * (class_count_ + 1) + detected_class];
  }
  void match_errors();

  ScoringRule rule_;
  int class_count_;
  std::vector<Index> counts_;
  std::vector<Event> misses_;
  std::vector<Event> extra_detections_;
  // For matching them without their classes.
  Scorer scorer_;
  std::vector<Event> unclassified_misses_;
  std::vector<Event> unclassified_detections_;
};

}  // namespace avrflow
