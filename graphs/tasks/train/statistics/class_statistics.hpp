// How long the labels of each class are, and which classes occur together.
#pragma once

#include <map>
#include "graphs/tasks/train/statistics/constant_runs.hpp"
#include "nodes/contract/stream.hpp"

namespace avrflow {

struct ClassStatistics {
  struct Class {
    Index label_count = 0;
    Index constant_count = 0;     ///< Its intervals that contain a constant run.
    std::vector<double> lengths;  ///< Of its intervals, in any order.
    /// For each other class, how many of this one's labels coincide with one of that.
    std::map<std::string, Index> coincidence_counts;
  };

  std::map<std::string, Class> classes;

  /// Points coincide within `tolerance`, and intervals if they overlap by more than that, or by
  /// more than half of the shorter. `labels` are sorted by sample.
  static ClassStatistics measure_labels(std::span<const Event> labels,
                                        const std::vector<std::string>& names, Index tolerance,
                                        bool has_intervals, const ConstantRuns& constant_runs);
  /// `rate_ratio` converts the lengths of `other`.
  void add_statistics(const ClassStatistics& other, double rate_ratio);

  /// The `fraction` quantile of the lengths of the class `name` or, if there is no such class, of
  /// all.
  std::optional<double> compute_length_quantile(double fraction,
                                                const std::string& name = "") const;
  /// Whether most intervals of some class contain a constant run, as blinks do in eye tracking.
  bool has_constant_class() const;
  /// Numbers `names` so that the classes with one number exclude each other. Empty if none do.
  std::vector<int> group_exclusive_classes(const std::vector<std::string>& names) const;
};

}  // namespace avrflow
