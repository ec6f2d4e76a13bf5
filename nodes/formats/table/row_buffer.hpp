// Formats the numbers and times of one line of text.
#pragma once

#include <charconv>
#include <utility>
#include "nodes/formats/io/output_file.hpp"

namespace avrflow {

/// The buffer for one output row. Numbers are formatted in place, since std::string::append would
/// take longer than the conversion.
class RowBuffer {
 public:
  RowBuffer& operator+=(char character) {
    *reserve_bytes(1) = character;
    ++size_;
    return *this;
  }
  RowBuffer& operator+=(std::string_view text) {
    if (text.size() == 1) return *this += text[0];
    if (!text.empty()) size_ += text.copy(reserve_bytes(text.size()), text.size());
    return *this;
  }
  /// Appends the shortest representation that round-trips.
  template <class Number, class... Style>
  void append_number(Number number, Style... style) {
    constexpr std::size_t max_length = 400;
    char* const position = reserve_bytes(max_length);
    size_ += std::to_chars(position, position + max_length, number, style...).ptr - position;
  }

  std::size_t size() const { return size_; }
  char& operator[](std::size_t position) { return text_[position]; }
  void write_line(OutputFile& file) {
    *this += '\n';
    file.write_bytes({text_.data(), std::exchange(size_, 0)});
  }

 private:
  char* reserve_bytes(std::size_t byte_count) {
    if (size_ + byte_count > text_.size()) text_.resize(2 * (size_ + byte_count));
    return &text_[size_];
  }

  std::string text_;
  std::size_t size_ = 0;
};

/// Formats a sample's time in seconds, with enough decimals to distinguish adjacent samples.
class TimeFormatter {
 public:
  explicit TimeFormatter(Clock clock) : clock_(std::move(clock)) {
    for (; decimal_count_ < 18 && static_cast<double>(scale_) < 20 * *clock_.rate; ++decimal_count_)
      scale_ *= 10;
  }

  void append_time(RowBuffer& text, Index sample, float offset) const {
    const double seconds = clock_.get_seconds(sample, offset);
    const double ticks = seconds * static_cast<double>(scale_);
    if (!(ticks >= 0 && ticks < 0x1p53))
      return text.append_number(seconds, std::chars_format::fixed, decimal_count_);
    // Integers format several times faster. Adding `scale_` preserves the fraction's leading zeros.
    const Index tick_count = std::llrint(ticks);
    text.append_number(tick_count / scale_);
    const std::size_t point_index = text.size();
    text.append_number(tick_count % scale_ + scale_);
    text[point_index] = '.';
  }

 private:
  Clock clock_;
  int decimal_count_ = 6;
  Index scale_ = 1'000'000;
};

}  // namespace avrflow
