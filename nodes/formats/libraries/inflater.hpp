// Decompresses a gzip file, a zlib stream or a ZIP member, and verifies its checksum.
#pragma once

#include "nodes/formats/io/input_file.hpp"

namespace avrflow {

/// Throws if `compressed_size` bytes may not expand to `size`.
void check_expansion(double size, Index compressed_size, const SourceLocation& file);

enum class Compression { gzip, zlib, zip_deflated, zip_stored };

/// Returns the decompressed bytes of `input`. `crc` is that of a ZIP member.
InputPtr open_inflated(InputPtr input, Compression compression, std::uint32_t crc = 0);

/// Returns `input`, decompressed if it starts as gzip does.
InputPtr inflate_if_gzip(InputPtr input);

}  // namespace avrflow
