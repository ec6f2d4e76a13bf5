// The mean waveform after a label, for each channel of a recording.
#pragma once

#include <array>
#include <span>
#include "nodes/contract/stream.hpp"

namespace avrflow {

/// Each bin is half a tolerance long.
using EventShape = std::array<double, 8>;

class EventShapes {
 public:
  explicit EventShapes(Index tolerance) : bin_length_(std::clamp<Index>(tolerance / 2, 1, 64)) {}

  /// `signal` is normalised, with an extra last channel that is 1 at each label.
  void add_samples(SignalView signal);
  const std::vector<EventShape>& get_shapes() const { return shapes_; }

 private:
  Index bin_length_;
  std::vector<Index> pending_labels_;  ///< The labels whose bins are not yet full.
  std::vector<EventShape> shapes_;     ///< For each channel.
};

/// The norm of the mean of the unit-norm shapes: 1 if they are all equal, and 0 for fewer than 3.
double compute_consistency(std::span<const EventShape> shapes);

}  // namespace avrflow
