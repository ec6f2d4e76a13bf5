// Finds where, or when, enough of several inputs agree.
#pragma once

#include "nodes/contract/stream.hpp"

namespace avrflow {

/// Counts the inputs that have at least one active item.
class ActiveInputs {
 public:
  explicit ActiveInputs(int input_count) : item_counts_(input_count) {}

  void add_item(int input) { count_ += item_counts_[input]++ == 0; }
  void remove_item(int input) { count_ -= --item_counts_[input] == 0; }
  int get_count() const { return count_; }

 private:
  std::vector<int> item_counts_;
  int count_ = 0;
};

/// The ranges that at least `min_count` inputs cover.
class RangeCoincidence {
 public:
  RangeCoincidence(int input_count, int min_count) : active_(input_count), min_count_(min_count) {}

  void add_range(Range range, int input, float score = 1) {
    boundaries_.push_back({range.begin, true, score, input});
    boundaries_.push_back({range.end, false, score, input});
  }

  /// Calls visit(range, score) for each part within `bounds`, and forgets the ranges. The score is
  /// that of the range whose start completes the count.
  void visit_ranges(Range bounds, auto visit) {
    std::ranges::sort(boundaries_, {},
                      [](const Boundary& b) { return std::tuple(b.sample, b.is_start, b.score); });
    Boundary start{};
    for (const Boundary& boundary : boundaries_) {
      const bool was_covered = active_.get_count() >= min_count_;
      boundary.is_start ? active_.add_item(boundary.input) : active_.remove_item(boundary.input);
      if (was_covered == (active_.get_count() >= min_count_)) continue;
      if (!was_covered)
        start = boundary;
      else if (const Range part = Range{start.sample, boundary.sample}.clip_to_range(bounds);
               !part.empty())
        visit(part, start.score);
    }
    boundaries_.clear();
  }

 private:
  struct Boundary {
    Index sample;
    bool is_start;
    float score;
    int input;
  };

  ActiveInputs active_;
  int min_count_;
  std::vector<Boundary> boundaries_;
};

/// Replaces an event and those up to `max_distance` after it with the one of the highest score, if
/// they come from at least `min_count` inputs. Otherwise it drops the first of them.
class PointCoincidence {
 public:
  PointCoincidence(int input_count, int min_count, Index max_distance)
      : active_(input_count), min_count_(min_count), max_distance_(max_distance) {}

  void add_event(const Event& event, int input) { pending_.push_back({event, input}); }

  /// Declares that no event before `sample` will be added.
  void advance_to_sample(Index sample, std::vector<Event>& events) {
    std::ranges::sort(pending_, {}, [](const Item& item) {
      return std::tuple(item.event.sample, item.input, item.event.offset);
    });
    auto first = pending_.begin();
    auto last = first;
    while (first != pending_.end() && first->event.sample + max_distance_ < sample) {
      for (; last != pending_.end() && last->event.sample <= first->event.sample + max_distance_;
           ++last)
        active_.add_item(last->input);
      const bool is_coincidence = active_.get_count() >= min_count_;
      if (is_coincidence)
        events.push_back(std::ranges::max_element(first, last, {}, [](const Item& item) {
                           return item.event.score;
                         })->event);
      for (const auto next = is_coincidence ? last : first + 1; first != next; ++first)
        active_.remove_item(first->input);
    }
    for (const Item& item : std::span(first, last)) active_.remove_item(item.input);
    pending_.erase(pending_.begin(), first);
  }

 private:
  struct Item {
    Event event;
    int input;
  };

  ActiveInputs active_;
  int min_count_;
  Index max_distance_;
  std::vector<Item> pending_;
};

}  // namespace avrflow
