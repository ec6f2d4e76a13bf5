// Warns when a live input stops delivering samples.
#pragma once

#include <chrono>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {

class StallMonitor {
 public:
  StallMonitor(std::string name, std::optional<double> rate)
      : name_(std::move(name)), timeout_(std::max(2.0, 5 / rate.value_or(INFINITY))) {}

  /// `sample` is the index of the sample that has not come.
  void add_idle_time(std::chrono::duration<double> duration, Index sample) {
    const bool was_stalled = idle_seconds_ >= timeout_;
    idle_seconds_ += duration.count();
    if (!was_stalled && idle_seconds_ >= timeout_)
      emit_warning(fmt::format("{}: the input has stalled: no data for {:g} s, at sample {}", name_,
                               idle_seconds_, sample),
                   false);
  }

  /// The timeout grows after each stall, so that a source that sends in bursts is soon silent.
  void resume_input() {
    if (idle_seconds_ >= timeout_)
      timeout_ = std::max(timeout_, std::min(2 * timeout_, max_grown_timeout));
    idle_seconds_ = 0;
  }

 private:
  static constexpr double max_grown_timeout = 16;

  std::string name_;
  double timeout_;  ///< In seconds.
  double idle_seconds_ = 0;
};

}  // namespace avrflow
