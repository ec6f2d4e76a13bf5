#include "nodes/math/risk/statistics/confusion.hpp"
#include <utility>

namespace avrflow {

ConfusionCounter::ConfusionCounter(const ScoringRule& rule, int class_count)
    : rule_(rule),
      class_count_(class_count),
      counts_((class_count + 1UL) * (class_count + 1UL)),
      scorer_(rule, 1, {0}) {
  if (class_count == 1) return;
  misses_.reserve(period / 8);
  extra_detections_.reserve(period / 8);
}

void ConfusionCounter::add_outcomes(std::span<const Outcome> outcomes) {
  for (const Outcome& outcome : outcomes) {
    const int c = outcome.detection.label;
    const bool is_miss = outcome.type == Outcome::Type::miss;
    if (outcome.type == Outcome::Type::hit)
      count_pair(c, c);
    else if (class_count_ == 1)
      count_pair(is_miss ? 0 : 1, is_miss ? 1 : 0);
    else
      (is_miss ? misses_ : extra_detections_)
          .push_back({outcome.get_sample(), 1, c, 0, rule_.overlap ? outcome.get_length() : 0});
  }
}

// Marks the errors of each pair with the class -1.
void ConfusionCounter::match_errors() {
  const auto remove_classes = [](std::vector<Event>& events, std::vector<Event>& copies) {
    sort_events(events);
    copies = events;
    for (Event& event : copies) event.label = 0;
  };
  const auto find_unpaired = [](std::vector<Event>& events, Index sample, Index length) {
    return std::find_if(
        std::ranges::lower_bound(events, sample, {}, &Event::sample), events.end(),
        [&](const Event& event) { return event.label >= 0 && event.length == length; });
  };
  remove_classes(misses_, unclassified_misses_);
  remove_classes(extra_detections_, unclassified_detections_);
  for (const Outcome& outcome :
       scorer_.score_all(unclassified_misses_, unclassified_detections_, {})) {
    if (outcome.type != Outcome::Type::hit) continue;
    Event& miss = *find_unpaired(misses_, outcome.label_sample, outcome.label_length);
    Event& detection =
        *find_unpaired(extra_detections_, outcome.detection.sample, outcome.detection.length);
    if (miss.label != detection.label)
      count_pair(std::exchange(miss.label, -1), std::exchange(detection.label, -1));
  }
}

void ConfusionCounter::advance_to_sample(Index sample) {
  if (!misses_.empty() && !extra_detections_.empty()) match_errors();
  for (const bool is_miss : {true, false})
    std::erase_if(is_miss ? misses_ : extra_detections_, [&](const Event& error) {
      if (error.label < 0) return true;
      const double reach = static_cast<double>(error.length) / rule_.overlap.value_or(1) +
                           static_cast<double>(rule_.tolerance + period);
      if (static_cast<double>(error.sample) + reach > static_cast<double>(sample)) return false;
      is_miss ? count_pair(error.label, class_count_) : count_pair(class_count_, error.label);
      return true;
    });
}

}  // namespace avrflow
