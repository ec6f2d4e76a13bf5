// Content hashes for change detection.
#pragma once

#include <string>
#include <string_view>

namespace avrflow {

/// The 128-bit XXH3 hash of `bytes`, in hexadecimal.
std::string compute_digest(std::string_view bytes);

/// The digest of a file's contents; empty if `path` is not a regular file. Throws on a read error.
std::string compute_file_digest(const std::string& path);

}  // namespace avrflow
