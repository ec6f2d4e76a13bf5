// Detects invalid samples in one channel: overload values, zero-filled dropouts and a stuck sensor.
// docs/limits.md states the rules. Results do not depend on the block size.
#pragma once

#include <array>

#include "nodes/contract/signal.hpp"

namespace avrflow {

struct Fault {
  enum class Type { overload, zero_filled, stuck };

  Type type;
  Range range;
  int channel = 0;
};

class FaultDetector {
 public:
  /// The shortest constant run that can be a fault.
  static constexpr Index min_run_length = 16;

  /// `zero` is the physical value of a stored 0. With `keep_constant`, only overloads are detected.
  FaultDetector(std::optional<double> rate, float zero, bool keep_constant);

  /// Sets faulty `samples` to missing, and appends the faults to `faults`, a long one in parts. The
  /// undecided samples must directly precede `samples` in memory. Returns whether any sample, new
  /// or undecided, may now be missing.
  bool mask_faults(std::span<float> samples, std::vector<Fault>& faults);
  /// The number of most recent samples that may still become the start of a fault.
  Index get_undecided_count() const;

 private:
  static constexpr Index window_length = 32;
  static constexpr Index unbounded = std::numeric_limits<Index>::max();

  /// The run of equal samples that ends at the most recent sample.
  struct Run {
    float value = missing;
    Range range;
    bool is_classified = false;
    Index fault_length = unbounded;  ///< The length at which the run becomes a fault.
    Index mask_begin = unbounded;    ///< The first sample to mask if it becomes a fault.

    bool is_fault() const { return range.size() >= fault_length; }
  };

  bool is_overload(float sample) const;
  bool is_extreme(float sample) const { return sample <= min_value_ || sample >= max_value_; }
  /// In these, `block[i]` is sample `position_ + i`.
  void classify_run(const float* block);
  Index extend_run(std::span<float> block, Index begin_index, std::vector<Fault>& faults);
  void end_run();

  float zero_;
  bool keep_constant_;
  Index saturation_length_;  ///< A clipped peak is shorter than this.
  Index max_varying_length_;
  Index position_ = 0;                              ///< Index of the block's first sample.
  std::array<float, window_length + 1> history_{};  ///< The samples before `position_`.
  float min_value_ = HUGE_VALF;
  float max_value_ = -HUGE_VALF;
  Run run_;
  Index longest_run_ = 0;
  Index longest_signal_run_ = 0;  ///< Excludes faults and a run at sample 0.
  Index varying_since_ = 0;       ///< The end of the last long run that was not a fault.
  Index fault_end_ = 0;           ///< The end of the last run that was a fault.
};

}  // namespace avrflow
