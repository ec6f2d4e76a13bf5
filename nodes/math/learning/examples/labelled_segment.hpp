// A segment of one recording's network input, with its labels.
#pragma once

#include <memory>

#include "nodes/contract/node.hpp"

namespace avrflow {

struct LabelledSegment {
  Range frames;  ///< Network output frames. The other fields include the training margin.
  Ratio step;    ///< Recording samples per output frame.
  SignalView signal;
  std::span<const Event> labels;
  std::span<const Range> ignored;
  std::span<const int> class_indices;  ///< Output index for each label class, or -1.
  /// For interval training. Their classes map to the first third of the outputs, and those of
  /// `labels`, which are their starts and ends, to the others.
  std::span<const Event> intervals;
  std::shared_ptr<const void> owner;

  Range convert_to_samples(Range frame_range) const {
    return {step.scale_index_ceil(frame_range.begin), step.scale_index_ceil(frame_range.end)};
  }
  /// Returns the labels in the output frames `frame_range`.
  std::span<const Event> get_labels_in_range(Range frame_range) const {
    const Range samples = convert_to_samples(frame_range);
    return {std::ranges::lower_bound(labels, samples.begin, {}, &Event::sample),
            std::ranges::lower_bound(labels, samples.end, {}, &Event::sample)};
  }
  /// Returns a segment that owns a copy of all the data that this one views.
  LabelledSegment create_owning_copy() const;
};

}  // namespace avrflow
