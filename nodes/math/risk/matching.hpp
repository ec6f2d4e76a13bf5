// Matches detections to labels one to one, within a tolerance. Maximises the number of pairs, then
// minimises the total displacement.
#pragma once

#include <vector>

#include "nodes/contract/stream.hpp"

namespace avrflow {

/// The result of matching for one label, detection or matched pair.
struct Outcome {
  enum class Type { hit, miss, false_alarm, multiple };

  Type type = Type::hit;
  Index label_sample = 0;  ///< The label's sample, for a hit or a miss.
  Event detection;         ///< The detection, unless it is a miss. Its class is always set.
  Index label_length = 0;  ///< For a hit or a miss of an interval.

  Index get_sample() const {
    return type == Type::hit || type == Type::miss ? label_sample : detection.sample;
  }
  /// For intervals, the length of the one at `get_sample`.
  Index get_length() const {
    return type == Type::hit || type == Type::miss ? label_length : detection.length;
  }
};

/// Matches the labels and detections of one class, given in time order, in bounded memory.
class Matcher {
 public:
  /// Without `minimises_distance`, the outcomes have the same counts but may have other pairs. The
  /// time then does not grow with `tolerance`.
  explicit Matcher(Index tolerance, bool minimises_distance = true)
      : tolerance_(tolerance), minimises_distance_(minimises_distance) {}

  /// An `ignored` event can be matched, but does not itself count as a hit or an error.
  void add_event(const Event& event, bool is_label, bool ignored, std::vector<Outcome>& outcomes);
  /// Declares that no event before `sample` will be added.
  void advance_to_sample(Index sample, std::vector<Outcome>& outcomes);

 private:
  struct Item {
    Event event;
    bool ignored;
    int partner_index = -1;
  };
  struct Chain {
    int pair_count = 0;
    Index distance = 0;
    double squared_distance = 0;
    int link = -1;
  };
  struct Link {
    int label_index;
    int detection_index;
    int previous;
  };

  void match_nearest_pairs();
  void match_earliest_pairs();
  void emit_outcomes(Index end_sample, std::vector<Outcome>& outcomes);

  Index tolerance_;
  bool minimises_distance_;
  std::vector<Item> labels_;  ///< Pending labels and detections, whose matches may change.
  std::vector<Item> detections_;
  Index latest_sample_ = 0;
  std::optional<Index> last_emitted_label_;
  std::vector<Chain> best_chains_;
  std::vector<Link> links_;
};

/// Returns each label class's index in `classes`, or -1. With at most one class, all map to 0.
std::vector<int> map_classes(const std::vector<std::string>& label_classes,
                             const std::vector<std::string>& classes);

/// Applies map_classes(old_classes, classes) to `events`.
void renumber_classes(std::span<Event> events, const std::vector<std::string>& old_classes,
                      const std::vector<std::string>& classes);

/// Returns `tolerance` in samples, rounded down.
Index get_tolerance_samples(const Clock& clock, Duration tolerance);

bool is_ignored(std::span<const Range> ignored, Index sample);

}  // namespace avrflow
