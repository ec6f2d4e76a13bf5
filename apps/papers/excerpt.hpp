// Panels that plot the start of a trial's test signal or of a detector's output.
#pragma once

#include "apps/papers/figure.hpp"
#include "apps/papers/trial.hpp"

namespace avrflow::papers {

/// Plots the first 200 `values` as a line, with a stem at each label.
inline Panel plot_excerpt(const std::string& title, std::span<const float> values,
                          const Labels& labels) {
  constexpr Index excerpt_length = 200;
  Line reference{.width = 0.8};
  for (const Event& label : labels.events)
    if (const auto position = static_cast<double>(label.sample); label.sample < excerpt_length)
      reference.add_segment({position, 0}, {position, 1});
  Line line;
  for (Index i = 0; i < std::min(excerpt_length, std::ssize(values)); ++i)
    line.vertices.push_back({static_cast<double>(i), values[i]});
  return {title, "sample", "", {line, reference}};
}

}  // namespace avrflow::papers
