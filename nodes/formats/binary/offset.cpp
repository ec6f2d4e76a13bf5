#include "nodes/formats/binary/offset.hpp"

#include <fmt/core.h>

#include "nodes/formats/io/text.hpp"

namespace avrflow {

double estimate_offset(const std::function<std::optional<double>(Index)>& peek_sample) {
  constexpr Index max_peek_count = 4096;
  constexpr Index varying_count = 256;
  // Rounding is acceptable while the signal's range keeps 12 bits of resolution.
  constexpr double resolution = 0x1p-12;
  std::optional<double> first;
  double range = 0;
  double rounding_error = 0;
  for (Index i = 0, end = max_peek_count; i < end; ++i) {
    const auto sample = peek_sample(i);
    if (!sample) break;
    if (!(std::abs(*sample) < 1e30)) {
      if (first || i < varying_count) continue;
      return 0;
    }
    const auto rounded = static_cast<float>(*sample);
    // Avoid blocking on a pipe if the first sample is small and round-trips through float32.
    if (!first && std::abs(*sample) < 1e4 && parse_double(fmt::format("{}", rounded)) == sample)
      return 0;
    if (!first) first = sample;
    if (range == 0 && sample != first) end = i + varying_count;
    range = std::max(range, std::abs(*sample - *first));
    rounding_error = std::max(rounding_error, std::abs(*sample - rounded));
    if (range > resolution * std::abs(*first)) return 0;
  }
  return range > 0 && rounding_error > resolution * range ? *first : 0;
}

std::string describe_offset(const std::string& channel, double offset) {
  return fmt::format("channel {} has an offset of {:g}, at which the float32 resolution is {:.2g}",
                     channel, offset, std::ldexp(1, std::ilogb(offset) - 23));
}

}  // namespace avrflow
