#pragma once

#include <hwy/targets.h>

#include "tests/catch.hpp"

namespace avrflow::testing {

/// Runs `check` once for each SIMD target that the CPU supports.
template <class Check>
void run_on_every_target(Check check) {
  struct TargetRestorer {
    ~TargetRestorer() { hwy::GetChosenTarget().Update(hwy::SupportedTargets()); }
  } const restorer;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::GetChosenTarget().Update(target);
    check();
  }
}

}  // namespace avrflow::testing
