// Conversion between YAML text and a Value tree with source locations.
#pragma once

#include "nodes/contract/param.hpp"

namespace avrflow {

/// `file` is the file name in error messages. Rejects duplicate keys and trees that exceed a limit.
Value parse_yaml(const std::string& text, const std::string& file);

std::string format_yaml(const Value& value);

}  // namespace avrflow
