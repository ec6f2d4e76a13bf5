#include "nodes/math/risk/matching.hpp"

#include <tuple>

namespace avrflow {
namespace {

/// When this many events are pending, all are matched and the older half is emitted.
constexpr std::size_t max_cluster_size = 8192;

}  // namespace

void Matcher::add_event(const Event& event, bool is_label, bool ignored,
                        std::vector<Outcome>& outcomes) {
  advance_to_sample(event.sample, outcomes);
  if (is_label && !labels_.empty() && labels_.back().event.sample == event.sample) return;
  (is_label ? labels_ : detections_).push_back({event, ignored});
  latest_sample_ = event.sample;
  if (labels_.size() + detections_.size() < max_cluster_size) return;
  const auto& longer_list = labels_.size() > detections_.size() ? labels_ : detections_;
  emit_outcomes(longer_list[longer_list.size() / 2].event.sample + 1, outcomes);
}

void Matcher::advance_to_sample(Index sample, std::vector<Outcome>& outcomes) {
  if (labels_.size() + detections_.size() > 0 && sample - tolerance_ > latest_sample_)
    emit_outcomes(sample, outcomes);
}

// Optimal pairs never cross, so they form a chain. best_chains_[j] is the optimal chain over the
// labels so far and the first j detections.
void Matcher::match_nearest_pairs() {
  const auto is_better = [](const Chain& a, const Chain& b) {
    return std::tie(b.pair_count, a.distance, a.squared_distance) <
           std::tie(a.pair_count, b.distance, b.squared_distance);
  };
  best_chains_.assign(1, {});
  links_.clear();
  int first = 0;
  for (int i = 0; i < std::ssize(labels_); ++i) {
    const Index label_sample = labels_[i].event.sample;
    while (best_chains_.size() <= detections_.size() &&
           detections_[best_chains_.size() - 1].event.sample <= label_sample + tolerance_)
      best_chains_.push_back(best_chains_.back());
    while (first + 1 < std::ssize(best_chains_) &&
           detections_[first].event.sample < label_sample - tolerance_)
      ++first;
    Chain chain_without_pair = best_chains_[first];
    for (int j = first; j + 1 < std::ssize(best_chains_); ++j) {
      const Index distance = std::abs(detections_[j].event.sample - label_sample);
      const Chain chain_with_pair{
          chain_without_pair.pair_count + 1, chain_without_pair.distance + distance,
          chain_without_pair.squared_distance + static_cast<double>(distance) * distance,
          static_cast<int>(links_.size())};
      const int previous = chain_without_pair.link;
      chain_without_pair = best_chains_[j + 1];
      if (is_better(best_chains_[j], best_chains_[j + 1])) best_chains_[j + 1] = best_chains_[j];
      if (!is_better(chain_with_pair, best_chains_[j + 1])) continue;
      best_chains_[j + 1] = chain_with_pair;
      links_.push_back({i, j, previous});
    }
  }
  for (int link = best_chains_.back().link; link >= 0; link = links_[link].previous) {
    labels_[links_[link].label_index].partner_index = links_[link].detection_index;
    detections_[links_[link].detection_index].partner_index = links_[link].label_index;
  }
}

void Matcher::match_earliest_pairs() {
  for (int i = 0, j = 0; i < std::ssize(labels_) && j < std::ssize(detections_);) {
    const Index offset = detections_[j].event.sample - labels_[i].event.sample;
    if (std::abs(offset) <= tolerance_) {
      labels_[i].partner_index = j;
      detections_[j].partner_index = i;
    }
    i += offset >= -tolerance_;
    j += offset <= tolerance_;
  }
}

void Matcher::emit_outcomes(Index end_sample, std::vector<Outcome>& outcomes) {
  using enum Outcome::Type;
  // The counts depend on which events are paired only if some are ignored.
  bool needs_nearest = minimises_distance_;
  for (auto* const items : {&labels_, &detections_})
    for (Item& item : *items) {
      item.partner_index = -1;
      needs_nearest |= item.ignored;
    }
  needs_nearest ? match_nearest_pairs() : match_earliest_pairs();
  const auto get_item_sample = [](const Item& item) { return item.event.sample; };
  const auto has_label_near = [&](Index detection_sample) {
    const auto next =
        std::ranges::lower_bound(labels_, detection_sample - tolerance_, {}, get_item_sample);
    return (next != labels_.end() && get_item_sample(*next) <= detection_sample + tolerance_) ||
           (last_emitted_label_ && detection_sample - *last_emitted_label_ <= tolerance_);
  };
  // A matched detection is emitted with its label.
  const auto is_due = [&](const Item& detection) {
    return get_item_sample(detection.partner_index < 0
                               ? detection
                               : labels_[detection.partner_index]) < end_sample;
  };
  const auto first_pending_label =
      std::ranges::lower_bound(labels_, end_sample, {}, get_item_sample);
  for (const Item& label : std::span(labels_.begin(), first_pending_label))
    if (!label.ignored)
      outcomes.push_back(
          label.partner_index < 0
              ? Outcome{miss, get_item_sample(label), label.event}
              : Outcome{hit, get_item_sample(label), detections_[label.partner_index].event});
  for (const Item& detection : detections_)
    if (detection.partner_index < 0 && !detection.ignored && is_due(detection))
      outcomes.push_back({has_label_near(get_item_sample(detection)) ? multiple : false_alarm, 0,
                          detection.event});
  std::erase_if(detections_, is_due);
  if (first_pending_label != labels_.begin())
    last_emitted_label_ = get_item_sample(first_pending_label[-1]);
  labels_.erase(labels_.begin(), first_pending_label);
}

std::vector<int> map_classes(const std::vector<std::string>& label_classes,
                             const std::vector<std::string>& classes) {
  std::vector<int> class_indices;
  for (const std::string& name : label_classes) {
    const auto match = std::ranges::find(classes, name);
    class_indices.push_back(classes.size() <= 1      ? 0
                            : match == classes.end() ? -1
                                                     : static_cast<int>(match - classes.begin()));
  }
  return class_indices;
}

void renumber_classes(std::span<Event> events, const std::vector<std::string>& old_classes,
                      const std::vector<std::string>& classes) {
  const std::vector<int> class_indices = map_classes(old_classes, classes);
  for (Event& event : events) event.label = class_indices[event.label];
}

Index get_tolerance_samples(const Clock& clock, Duration tolerance) {
  // 0.15 s at 360 Hz is 54 samples, but the floating-point product may be slightly less.
  return static_cast<Index>(std::min(clock.convert_to_frames(tolerance), 1e15) * (1 + 1e-9));
}

bool is_ignored(std::span<const Range> ignored, Index sample) {
  const auto range = std::ranges::upper_bound(ignored, sample, {}, &Range::end);
  return range != ignored.end() && range->contains(sample);
}

}  // namespace avrflow
