// Detects DC offsets so large that float32 would lose the signal's resolution.
#pragma once

#include <functional>
#include <string>

#include "nodes/contract/index.hpp"

namespace avrflow {

/// Returns such an offset, or 0. `peek_sample(i)` returns sample i, or nullopt past the end. For
/// most signals it is called once or twice.
double estimate_offset(const std::function<std::optional<double>(Index)>& peek_sample);

/// Formats the start of the warning for an offset that cannot be removed.
std::string describe_offset(const std::string& channel, double offset);

}  // namespace avrflow
