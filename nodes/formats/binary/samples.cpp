#include "nodes/formats/binary/samples.hpp"

#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

template <class T>
T load_unaligned(const char* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

float convert_half_to_float(std::uint16_t half) {
  if ((half & 0x7c00) == 0x7c00) return missing;
  // No float32 denormal is involved, since the runtime flushes those to 0.
  const int exponent = half >> 10 & 0x1f;
  const int mantissa = (half & 0x3ff) | (exponent > 0 ? 0x400 : 0);
  const auto unit =
      std::bit_cast<float>(static_cast<std::uint32_t>(std::max(exponent, 1) + 102) << 23);
  return static_cast<float>(mantissa) * (half & 0x8000 ? -unit : unit);
}

/// One and two channels have their own loops, so that the compiler vectorises them.
template <Index Bytes, class Convert>
void convert_strided_samples(const char* source, Index stride, std::span<float> destination,
                             Convert convert) {
  float* __restrict out = destination.data();
  const auto convert_all = [&, count = std::ssize(destination)](auto step) {
    for (Index i = 0; i < count; ++i)
      out[i] = convert_non_finite_to_missing(convert(source + i * step));
  };
  if (stride == Bytes) return convert_all(std::integral_constant<Index, Bytes>());
  if (stride == 2 * Bytes) return convert_all(std::integral_constant<Index, 2 * Bytes>());
  convert_all(stride);
}

}  // namespace

double load_sample(SampleType type, const char* source) {
  const auto bits =
      decode_unsigned({source, static_cast<std::size_t>(type.byte_count)}, type.big_endian);
  const int unused_bits = 64 - 8 * type.byte_count;
  if (type.kind == 'u') return static_cast<double>(bits);
  if (type.kind == 's')
    return static_cast<double>(static_cast<Index>(bits << unused_bits) >> unused_bits);
  if (type.byte_count == 2) return convert_half_to_float(bits);
  if (type.byte_count == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

bool SampleType::is_valid() const {
  if (kind == 'f') return byte_count == 2 || byte_count == 4 || byte_count == 8;
  return (kind == 's' || kind == 'u') && byte_count >= 1 && byte_count <= 8;
}

std::optional<SampleType> parse_sample_type(std::string_view name) {
  const bool big_endian = name.ends_with("be");
  if (big_endian || name.ends_with("le")) name.remove_suffix(2);
  if (name.empty() || !is_one_of(name.substr(1), {"8", "16", "24", "32", "64"}))
    return std::nullopt;
  const SampleType type{name[0] == 'i' ? 's' : name[0],
                        static_cast<int>(*parse_integer(name.substr(1)) / 8), big_endian};
  return type.is_valid() ? std::optional(type) : std::nullopt;
}

void decode_samples(SampleType type, Scale scale, const char* source, Index stride,
                    std::span<float> destination) {
  const auto apply_scale = [scale](double stored) {
    return static_cast<float>(scale.convert_to_physical(stored));
  };
  if (type == SampleType{'f', 4} && scale == Scale{})
    convert_strided_samples<4>(source, stride, destination,
                               [](const char* address) { return load_unaligned<float>(address); });
  else if (type == SampleType{'f', 8})
    convert_strided_samples<8>(source, stride, destination, [=](const char* address) {
      return apply_scale(load_unaligned<double>(address));
    });
  else if (type == SampleType{'s', 2})
    convert_strided_samples<2>(source, stride, destination, [=](const char* address) {
      return apply_scale(load_unaligned<std::int16_t>(address));
    });
  else if (type == SampleType{'s', 3})
    convert_strided_samples<3>(source, stride, destination, [=](const char* address) {
      return apply_scale(load_unaligned<std::uint16_t>(address) +
                         load_unaligned<std::int8_t>(address + 2) * 65536);
    });
  else if (type == SampleType{'s', 4})
    convert_strided_samples<4>(source, stride, destination, [=](const char* address) {
      return apply_scale(load_unaligned<std::int32_t>(address));
    });
  else
    convert_strided_samples<0>(source, stride, destination, [=](const char* address) {
      return apply_scale(load_sample(type, address));
    });
}

}  // namespace avrflow
