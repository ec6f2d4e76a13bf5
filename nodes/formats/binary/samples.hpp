// Binary sample types, and their conversion to float samples.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <string>

#include "nodes/contract/signal.hpp"

namespace avrflow {

static_assert(std::endian::native == std::endian::little);

struct SampleType {
  char kind = 'f';  ///< 'f' for floating point, 's' for signed and 'u' for unsigned.
  int byte_count = 4;
  bool big_endian = false;

  bool is_valid() const;
  /// Whether float32 holds every value exactly.
  bool fits_float() const { return byte_count <= (kind == 'f' ? 4 : 3); }
  bool operator==(const SampleType&) const = default;
};

/// Parses a type name such as "f32le", "s16be" or "u8". The default byte order is little-endian.
std::optional<SampleType> parse_sample_type(std::string_view name);

/// Physical units are (stored - zero) * step.
struct Scale {
  double zero = 0;
  double step = 1;

  double convert_to_physical(double stored) const { return (stored - zero) * step; }
  /// Returns the scale that also subtracts `offset` from each result.
  Scale subtract_offset(double offset) const { return {zero + offset / step, step}; }
  bool operator==(const Scale&) const = default;
};

inline float convert_non_finite_to_missing(float sample) {
  return std::abs(sample) <= std::numeric_limits<float>::max() ? sample : missing;
}

/// Loads one number of `type` at full precision.
double load_sample(SampleType type, const char* source);

/// Fills `destination` from numbers at `source` that start `stride` bytes apart.
void decode_samples(SampleType type, Scale scale, const char* source, Index stride,
                    std::span<float> destination);

/// Decodes all of `bytes` as one unsigned integer.
inline std::uint64_t decode_unsigned(std::string_view bytes, bool big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return value;
}

/// Encodes the low `byte_count` bytes of `value`, least significant first.
inline std::string encode_little_endian(std::uint64_t value, int byte_count) {
  return {reinterpret_cast<const char*>(&value), static_cast<std::size_t>(byte_count)};
}

}  // namespace avrflow
