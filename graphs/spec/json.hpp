// Conversion between a Value tree and JSON text.
#pragma once

#include "nodes/contract/param.hpp"

namespace avrflow {

/// One line if `indent` is -1; no trailing newline. Scalars without `bare` become strings.
std::string format_json(const Value& value, int indent = -1);

/// Throws if `text` is not valid JSON.
Value parse_json(std::string_view text);

}  // namespace avrflow
