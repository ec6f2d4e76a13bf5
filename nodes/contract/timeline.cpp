#include "nodes/contract/timeline.hpp"

namespace avrflow {

void Timeline::add_anchor(Index sample, double seconds) {
  const std::scoped_lock lock(mutex_);
  anchors_.push_back({sample, seconds});
  has_anchors_ = true;
}

double Timeline::get_seconds(Index sample, double rate) const {
  if (!has_anchors_) return static_cast<double>(sample) / rate;
  const std::scoped_lock lock(mutex_);
  const Anchor& anchor = std::ranges::upper_bound(anchors_.begin() + 1, anchors_.end(), sample, {},
                                                  &Anchor::sample)[-1];
  return anchor.seconds + static_cast<double>(sample - anchor.sample) / rate;
}

double Timeline::find_sample(double seconds, double rate) const {
  const std::scoped_lock lock(mutex_);
  // The margin keeps a rounded time of an anchor's own sample in that anchor's segment.
  const auto next = std::ranges::partition_point(
      anchors_.begin() + 1, anchors_.end(),
      [&](const Anchor& anchor) { return anchor.seconds - 0.25 / rate <= seconds; });
  const double sample = static_cast<double>(next[-1].sample) + (seconds - next[-1].seconds) * rate;
  return next == anchors_.end() ? sample : std::min(sample, static_cast<double>(next->sample));
}

void Timeline::add_skip(Index index, Index count) {
  const std::scoped_lock lock(mutex_);
  skips_.push_back({index, skips_.back().total_count + count});
  has_skips_ = true;
}

Index Timeline::get_sample(Index index) const {
  if (!has_skips_) return index;
  const std::scoped_lock lock(mutex_);
  const auto next =
      std::ranges::lower_bound(skips_.begin() + 1, skips_.end(), index, {}, &Skip::index);
  return index + next[-1].total_count;
}

}  // namespace avrflow
