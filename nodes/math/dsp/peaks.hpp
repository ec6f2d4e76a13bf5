// Turns a detector's output into events: zone sum, suppression, threshold and centroid.
#pragma once

#include "nodes/contract/param.hpp"
#include "nodes/contract/stream.hpp"
#include "nodes/math/risk/calibration.hpp"

namespace avrflow {

struct PeakSettings {
  std::vector<double> level;
  std::optional<Duration> zone;
  std::optional<Duration> spacing;
  std::optional<Duration> ahead;
  std::optional<std::vector<Calibration>> calibration;
  std::optional<Duration> centroid;
  std::vector<int> groups;
  Duration exclusion;

  Params params();
};

class PeakPicker {
 public:
  /// In frames.
  struct PeakWindow {
    Index zone = 0;
    Index behind = 0;
    Index ahead = 0;
    Index centroid = 0;

    Index get_context_before() const { return std::max(behind + zone, centroid); }
    Index get_context_after() const { return std::max(ahead + zone, centroid); }
  };

  PeakPicker() = default;
  /// `in` is the type of the signal that `find_events` receives.
  PeakPicker(const PeakSettings& settings, const StreamType& in);

  const PeakWindow& get_window() const { return window_; }
  Index get_context_before() const { return window_.get_context_before(); }
  Index get_context_after() const { return window_.get_context_after(); }

  /// Appends the peaks of `channel` in `frames` to `events`, with `channel` as their class. `step`
  /// is in samples per frame. `signal` must view a Signal.
  void find_events(SignalView signal, int channel, Range frames, float threshold, Ratio step,
                   std::vector<Event>& events);

 private:
  void find_sum_peaks(SignalView signal, int channel, Range frames, float threshold, Ratio step,
                      std::vector<Event>& events);

  PeakWindow window_;
  std::vector<Calibration> calibrations_;
  Signal scratch_;
};

}  // namespace avrflow
