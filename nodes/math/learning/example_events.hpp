// A network's detections in the stored examples of one recording, and their labels.
#pragma once

#include "nodes/math/learning/examples/example_pool.hpp"
#include "nodes/math/learning/trainer.hpp"

namespace avrflow {

/// Both lists are indexed by class.
struct ExampleEvents {
  explicit ExampleEvents(std::size_t class_count) : detections(class_count), labels(class_count) {}

  std::vector<std::vector<Event>> detections;
  std::vector<std::vector<Event>> labels;
};

ExampleEvents collect_points(const Network& network, const ResolvedTrainingConfig& config,
                             std::span<const ExamplePool::Entry> entries,
                             std::span<const float> min_scores);

/// Each run of consecutive segments counts as a recording of its own.
ExampleEvents collect_intervals(const Network& network, const ResolvedTrainingConfig& config,
                                std::span<const ExamplePool::Entry> entries,
                                std::size_t class_count);

}  // namespace avrflow
