// Matches detected intervals to labelled ones, one to one, by their intersection over union.
#pragma once

#include <array>
#include "nodes/math/risk/matching.hpp"
#include "nodes/math/risk/risk.hpp"

namespace avrflow {

/// Takes the boundaries of one class in time order, and keeps only the intervals whose match may
/// still change. Maximises the number of pairs, and prefers those with a larger overlap.
class IntervalMatcher {
 public:
  struct Position {
    Index sample = 0;
    Index scored_count = 0;  ///< The samples before it that are not ignored, from any origin.
  };

  explicit IntervalMatcher(double min_overlap) : min_overlap_(min_overlap) {}

  /// Adds the samples up to `position` to the sample counts of `counts`. Call it before each
  /// boundary.
  void advance_to_position(Position position, Counts& counts);
  void open_interval(const Event& interval, bool is_label);
  /// An interval that is mostly ignored can be matched, but is no hit and no error.
  void close_interval(Index start, bool is_label);
  /// Appends the outcomes that no later boundary can change.
  void emit_outcomes(std::vector<Outcome>& outcomes);
  /// Closes the open intervals, and appends all remaining outcomes.
  void finish_stream(std::vector<Outcome>& outcomes);

 private:
  struct Item {
    Event event;
    Index first_scored_count = 0;
    bool is_ignored = false;
    int partner_index = -1;
    int visit_stamp = -1;
  };
  struct Side {
    std::vector<Item> open;
    std::vector<Item> closed;
  };
  struct Edge {
    int label_index;
    int detection_index;
    double overlap;
  };

  bool can_match_open_interval() const;
  void match_pairs();
  bool find_augmenting_path(int label_index, int stamp);

  double min_overlap_;
  Position position_;
  Side labels_;
  Side detections_;
  std::vector<Edge> edges_;
};

}  // namespace avrflow
