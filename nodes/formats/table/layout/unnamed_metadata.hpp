// Metadata without keys, stored in the first rows of a table in the same form as samples.
#pragma once

#include "nodes/formats/table/layout/text_table.hpp"

namespace avrflow {

/// Consumes a start time row and a following sample rate row, or discards a row of channel lengths.
void skip_unnamed_metadata_rows(TextTable& table);

}  // namespace avrflow
