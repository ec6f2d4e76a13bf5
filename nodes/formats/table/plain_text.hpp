// The two SIMD stages of the fast path: locating cell boundaries, and parsing cells as numbers.
// Both read up to the input buffer's padding past the end of the text.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace avrflow::plain {

/// Iterates over the separators and line terminators in `text`. Separator ' ' also matches a tab.
class CellEndScanner {
 public:
  static constexpr std::size_t max_chunk_size = 2048;
  /// Holds the cell ends of one chunk, plus padding for the unrolled loop.
  using CellEndBuffer = std::array<const char*, max_chunk_size + 4>;

  CellEndScanner(std::string_view text, char separator, CellEndBuffer& buffer)
      : remaining_text_(text), separator_(separator), buffer_(buffer.data()) {}

  /// Returns null after the last cell end.
  const char* find_next_end() {
    while (next_ == last_) [[unlikely]] {
        if (remaining_text_.empty()) return nullptr;
        const std::string_view chunk = remaining_text_.substr(0, chunk_size_);
        next_ = buffer_;
        last_ = scan_chunk(chunk, separator_, buffer_);
        remaining_text_.remove_prefix(chunk.size());
        chunk_size_ = std::min(2 * chunk_size_, max_chunk_size);
      }
    return *next_++;
  }

 private:
  static const char** scan_chunk(std::string_view chunk, char separator, const char** output);

  std::string_view remaining_text_;
  char separator_;
  std::size_t chunk_size_ = 64;  ///< Starts small, since a caller may stop after one row.
  const char** buffer_;
  const char** next_ = nullptr;
  const char** last_ = nullptr;
};

/// `parse_numbers` may write this many elements past the end of each output array.
inline constexpr std::size_t output_padding_count = 8;

/// Parses `cells` as fast_float does into `doubles`, and rounds them into `floats`. Either is NaN
/// if it may be inexact or the syntax is uncommon. `decimal` is 0 if unknown.
void parse_numbers(std::span<const std::string_view> cells, char decimal, double* doubles,
                   float* floats);

}  // namespace avrflow::plain
