// The empirical average risk: the count of each type of error, and the total cost.
#pragma once

#include <array>

#include <span>
#include "nodes/contract/param.hpp"

namespace avrflow {

struct Outcome;

enum class LossType {
  sum,
  product,
  log_product,
  exact,
  sqe,
  box,
  gaussian,
  shift_tolerant,
  log_single
};

inline std::vector<std::string> names(LossType /*unused*/) {
  return {"sum", "product",  "log_product",    "exact",     "sqe",
          "box", "gaussian", "shift_tolerant", "log_single"};
}

struct Costs {
  double miss = 1;
  double false_alarm = 1;
  double multiple = 1;
  std::vector<double> displacement;

  /// Returns the cost of a hit at `fraction` * tolerance from its label.
  double compute_displacement_cost(double fraction) const {
    if (displacement.empty() || !(fraction > 0)) return 0;
    const double position = std::min(fraction, 1.0) * static_cast<double>(displacement.size());
    const auto next =
        std::max<std::size_t>(static_cast<std::size_t>(std::ceil(position - 1e-9)), 1);
    const double previous = next > 1 ? displacement[next - 2] : 0;
    return std::lerp(displacement[next - 1], previous, static_cast<double>(next) - position);
  }

  Params params() {
    return {
        param("miss", miss, "The cost of a label without a detection.").between(0, 1e6),
        param("false_alarm", false_alarm,
              "The cost of a detection with no label within the tolerance.")
            .between(0, 1e6),
        param("multiple", multiple, "The cost of each additional detection of a label.")
            .between(0, 1e6),
        param("displacement", displacement,
              "The costs of a hit at evenly spaced distances from its label, the last at the "
              "tolerance. Interpolated linearly, with cost 0 at distance 0.")
            .between(0, 1e6),
    };
  }
};

/// All fields are integers, so counts over parts of a data set sum exactly to its total.
struct Counts {
  Index sample_count = 0;  ///< 0 where the length is unknown.
  Index hits = 0;
  Index misses = 0;
  Index false_alarms = 0;
  Index multiples = 0;
  std::array<Index, 3> displaced_hit_counts{};  ///< Hits displaced by 1, 2 and 3 samples.
  Index total_distance = 0;                     ///< Sum of |detection - label| over hits.
  Index total_signed_offset = 0;                ///< Sum of (detection - label) over hits.
  Index displacement_cost = 0;                  ///< In millionths.
  // For intervals, the distances above are those of the starts.
  Index total_end_distance = 0;
  Index total_signed_end_offset = 0;
  Index labelled_sample_count = 0;
  Index detected_sample_count = 0;
  Index common_sample_count = 0;  ///< Inside both a label and a detection of one class.
  bool has_intervals = false;

  void add_outcome(const Outcome& outcome, const Costs& costs, Index tolerance);
  Counts& operator+=(const Counts& other) { return add_counts(other, 1); }
  Counts& operator-=(const Counts& other) { return add_counts(other, -1); }
  Counts& add_counts(const Counts& other, Index factor);

  Index get_label_count() const { return hits + misses; }
  Index get_error_count() const { return misses + false_alarms + multiples; }
  double compute_cost(const Costs& costs) const;
  /// Returns the average risk per label. With no detections it equals costs.miss.
  double avr(const Costs& costs) const;
  double f1() const;
  double compute_precision() const;
  double compute_recall() const;
  /// For intervals, the F1 of the samples inside them.
  double compute_time_f1() const;

  /// Returns the names of the counts and the derived ratios. An undefined ratio is NaN.
  static const std::vector<std::string>& get_field_names(bool has_intervals = false);
  void append_to_row(const Costs& costs, std::vector<double>& row) const;
  /// The inverse of `append_to_row`.
  static Counts parse_row(std::span<const double> row, bool has_intervals = false);
};

/// Returns numerator / denominator, or NaN if `denominator` is 0.
double compute_ratio(double numerator, Index denominator);

}  // namespace avrflow
