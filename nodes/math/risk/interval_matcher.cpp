#include "nodes/math/risk/interval_matcher.hpp"

#include <tuple>

namespace avrflow {

namespace {

/// With this many closed intervals pending, they are matched without waiting for the open ones.
constexpr std::size_t max_pending_count = 1024;

double compute_overlap(Range a, Range b) {
  const Index common_length = a.clip_to_range(b).size();
  return compute_ratio(static_cast<double>(common_length), a.size() + b.size() - common_length);
}

}  // namespace

void IntervalMatcher::advance_to_position(Position position, Counts& counts) {
  const Index length = position.scored_count - position_.scored_count;
  if (!labels_.open.empty()) counts.labelled_sample_count += length;
  if (!detections_.open.empty()) counts.detected_sample_count += length;
  if (!labels_.open.empty() && !detections_.open.empty()) counts.common_sample_count += length;
  position_ = position;
}

void IntervalMatcher::open_interval(const Event& interval, bool is_label) {
  (is_label ? labels_ : detections_).open.push_back({interval, position_.scored_count});
}

void IntervalMatcher::close_interval(Index start, bool is_label) {
  Side& side = is_label ? labels_ : detections_;
  const auto item = std::ranges::lower_bound(side.open, start, {},
                                             [](const Item& open) { return open.event.sample; });
  item->event.length = position_.sample - start;
  item->is_ignored = 2 * (position_.scored_count - item->first_scored_count) < item->event.length;
  side.closed.push_back(*item);
  side.open.erase(item);
}

// The overlap of a closed interval with an open one only falls as that grows.
bool IntervalMatcher::can_match_open_interval() const {
  for (const auto& [side, other] : {std::pair{&labels_, &detections_}, {&detections_, &labels_}})
    for (const Item& closed : side->closed)
      for (const Item& open : other->open)
        if (compute_overlap(closed.event.get_range(), {open.event.sample, position_.sample}) >=
            min_overlap_)
          return true;
  return false;
}

bool IntervalMatcher::find_augmenting_path(int label_index, int stamp) {
  for (const Edge& edge : std::ranges::equal_range(edges_, label_index, {}, &Edge::label_index)) {
    Item& detection = detections_.closed[edge.detection_index];
    if (detection.visit_stamp == stamp) continue;
    detection.visit_stamp = stamp;
    if (detection.partner_index >= 0 && !find_augmenting_path(detection.partner_index, stamp))
      continue;
    detection.partner_index = label_index;
    labels_.closed[label_index].partner_index = edge.detection_index;
    return true;
  }
  return false;
}

// Greedy by overlap; augmenting paths then add the pairs that this has prevented.
void IntervalMatcher::match_pairs() {
  auto& labels = labels_.closed;
  auto& detections = detections_.closed;
  edges_.clear();
  for (int i = 0; i < std::ssize(labels); ++i)
    for (int j = 0; j < std::ssize(detections); ++j)
      if (const double overlap =
              compute_overlap(labels[i].event.get_range(), detections[j].event.get_range());
          overlap >= min_overlap_)
        edges_.push_back({i, j, overlap});
  std::ranges::sort(edges_, {}, [](const Edge& e) {
    return std::tuple(-e.overlap, e.label_index, e.detection_index);
  });
  for (const auto& [i, j, overlap] : edges_) {
    if (labels[i].partner_index >= 0 || detections[j].partner_index >= 0) continue;
    labels[i].partner_index = j;
    detections[j].partner_index = i;
  }
  std::ranges::sort(edges_, {}, [](const Edge& e) {
    return std::tuple(e.label_index, -e.overlap, e.detection_index);
  });
  for (int i = 0; i < std::ssize(labels); ++i)
    if (labels[i].partner_index < 0) find_augmenting_path(i, i);
}

void IntervalMatcher::emit_outcomes(std::vector<Outcome>& outcomes) {
  using enum Outcome::Type;
  const std::size_t pending_count = labels_.closed.size() + detections_.closed.size();
  if (pending_count == 0 || (pending_count < max_pending_count && can_match_open_interval()))
    return;
  match_pairs();
  for (const Item& label : labels_.closed) {
    const bool is_hit = label.partner_index >= 0;
    if (!label.is_ignored)
      outcomes.push_back({is_hit ? hit : miss, label.event.sample,
                          is_hit ? detections_.closed[label.partner_index].event : label.event,
                          label.event.length});
  }
  for (const Item& detection : detections_.closed)
    if (detection.partner_index < 0 && !detection.is_ignored)
      outcomes.push_back({false_alarm, 0, detection.event});
  labels_.closed.clear();
  detections_.closed.clear();
}

void IntervalMatcher::finish_stream(std::vector<Outcome>& outcomes) {
  while (!labels_.open.empty()) close_interval(labels_.open[0].event.sample, true);
  while (!detections_.open.empty()) close_interval(detections_.open[0].event.sample, false);
  emit_outcomes(outcomes);
}

}  // namespace avrflow
