// An array whose values lie in order in a file, which may be compressed.
#pragma once

#include "nodes/formats/arrays/variables.hpp"

namespace avrflow {

using InputOpener = std::function<InputPtr()>;

/// Sets `variable.open_source`. The values start `offset` bytes into what `open_input` returns, and
/// have `byte_count` bytes. Throws unless that fits the variable's shape and type.
void attach_stored_values(Variable& variable, InputOpener open_input, Index offset,
                          Index byte_count, const SourceLocation& file);

}  // namespace avrflow
