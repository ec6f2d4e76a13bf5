#include "graphs/tasks/train/statistics/event_shapes.hpp"

namespace avrflow {

namespace {

double compute_shape_norm(const EventShape& shape) {
  return std::sqrt(std::inner_product(shape.begin(), shape.end(), shape.begin(), 0.0));
}

}  // namespace

void EventShapes::add_samples(SignalView signal) {
  shapes_.resize(signal.channels - 1);
  const Index window_length = bin_length_ * std::ssize(EventShape{});
  for (Index i = signal.range.begin; i < signal.range.end; ++i)
    if (*signal.at(signal.channels - 1, i) == 1) pending_labels_.push_back(i);
  for (const Index label : pending_labels_) {
    const Range overlap = Range{label, label + window_length}.clip_to_range(signal.range);
    for (int c = 0; c < std::ssize(shapes_); ++c)
      for (Index i = overlap.begin; i < overlap.end; ++i)
        if (const float x = *signal.at(c, i); !std::isnan(x))
          shapes_[c][(i - label) / bin_length_] += x;
  }
  std::erase_if(pending_labels_,
                [&](Index label) { return label + window_length <= signal.range.end; });
}

double compute_consistency(std::span<const EventShape> shapes) {
  EventShape sum{};
  int shape_count = 0;
  for (const EventShape& shape : shapes) {
    const double norm = compute_shape_norm(shape);
    for (std::size_t i = 0; norm > 0 && i < sum.size(); ++i) sum[i] += shape[i] / norm;
    shape_count += norm > 0;
  }
  return shape_count < 3 ? 0 : compute_shape_norm(sum) / shape_count;
}

}  // namespace avrflow
