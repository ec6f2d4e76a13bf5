// Error counts as a saved model records them.
#pragma once

#include "nodes/math/risk/risk.hpp"

namespace avrflow {

/// Four significant digits; no value if `number` is not finite.
Value encode_rounded(double number);
inline double round_to_digits(double number) { return decode_as<double>(encode_rounded(number)); }

Value encode_error_summary(const Counts& counts, const Costs& costs);

}  // namespace avrflow
