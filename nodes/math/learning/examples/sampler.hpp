// Draws crops from labelled segments, at a random frame or around a random label.
#pragma once

#include "nodes/math/learning/examples/labelled_segment.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

class Sampler {
 public:
  /// `segments` must outlive the sampler.
  void set_segments(std::span<const LabelledSegment> segments, Index crop_size);

  Index get_frame_count() const { return cumulative_frame_counts_.back(); }
  Index get_label_count() const { return cumulative_label_counts_.back(); }
  /// Returns the factor by which labels are oversampled if a fraction `balance` of crops is on one.
  double compute_oversampling_factor(double balance) const;
  LabelledSegment draw_crop(bool on_label, Random& random) const;

 private:
  std::span<const LabelledSegment> segments_;
  Index crop_size_ = 1;
  std::vector<Index> cumulative_frame_counts_;  ///< Both are prefix sums that start at 0.
  std::vector<Index> cumulative_label_counts_;
};

}  // namespace avrflow
