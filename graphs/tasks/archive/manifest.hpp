// A file that lists recordings.
#pragma once

#include "graphs/tasks/archive/archive.hpp"

namespace avrflow {

/// Reads one path per line, or a table with a `path` column. Paths are relative to the manifest.
/// Options that a row omits come from `default_options`.
std::vector<Archive::Entry> read_manifest(const std::string& path,
                                          const RecordingOptions& default_options);

}  // namespace avrflow
