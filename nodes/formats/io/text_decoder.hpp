// Converts text from a named encoding to UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace avrflow {

/// Emits U+FFFD for each byte that is invalid in the encoding.
class TextDecoder {
 public:
  explicit TextDecoder(const std::string& encoding);

  /// Converts the next `bytes`. An incomplete final character is buffered for the next call. Some
  /// encodings also buffer a complete character, in case a combining accent follows, until
  /// `is_last`.
  std::string operator()(std::string_view bytes, bool is_last);
  bool has_incomplete_character() const { return !pending_bytes_.empty(); }

 private:
  std::shared_ptr<void> converter_;
  std::string pending_bytes_;
};

std::string convert_to_utf8(std::string_view bytes, const std::string& encoding = "UTF-8");

}  // namespace avrflow
