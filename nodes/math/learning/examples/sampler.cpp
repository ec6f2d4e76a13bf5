#include "nodes/math/learning/examples/sampler.hpp"

namespace avrflow {

void Sampler::set_segments(std::span<const LabelledSegment> segments, Index crop_size) {
  segments_ = segments;
  crop_size_ = crop_size;
  cumulative_frame_counts_.assign(1, 0);
  cumulative_label_counts_.assign(1, 0);
  for (const LabelledSegment& segment : segments) {
    cumulative_frame_counts_.push_back(get_frame_count() + segment.frames.size());
    cumulative_label_counts_.push_back(get_label_count() +
                                       std::ssize(segment.get_labels_in_range(segment.frames)));
  }
}

double Sampler::compute_oversampling_factor(double balance) const {
  if (get_label_count() == 0) return 1;
  const double labels_per_crop =
      static_cast<double>(get_label_count()) / get_frame_count() * crop_size_;
  return 1 - balance + balance / std::min(labels_per_crop, 1.0);
}

LabelledSegment Sampler::draw_crop(bool on_label, Random& random) const {
  on_label = on_label && get_label_count() > 0;
  const std::vector<Index>& cumulative_counts =
      on_label ? cumulative_label_counts_ : cumulative_frame_counts_;
  const Index random_index = random.draw_index(cumulative_counts.back());
  const auto segment_index =
      std::ranges::upper_bound(cumulative_counts, random_index) - cumulative_counts.begin() - 1;
  LabelledSegment crop = segments_[segment_index];
  const Index index_in_segment = random_index - cumulative_counts[segment_index];
  const Index frame = on_label ? crop.step.get_inverse().scale_index_floor(
                                     crop.get_labels_in_range(crop.frames)[index_in_segment].sample)
                               : crop.frames.begin + index_in_segment;
  const Index size = std::min(crop_size_, crop.frames.size());
  const Index first =
      std::clamp(frame - random.draw_index(size), crop.frames.begin, crop.frames.end - size);
  crop.frames = {first, first + size};
  return crop;
}

}  // namespace avrflow
