#include "nodes/formats/io/text_decoder.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>

#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

constexpr std::string_view replacement_character = "\uFFFD";

}  // namespace

TextDecoder::TextDecoder(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw UsageError(fmt::format("there is no encoding {}; expected an iconv name, such as latin1",
                                 quote_for_message(encoding)));
  converter_.reset(converter, iconv_close);
}

std::string TextDecoder::operator()(std::string_view bytes, bool is_last) {
  pending_bytes_ += bytes;
  std::string text;
  std::array<char, 4096> buffer{};
  char* source = pending_bytes_.data();
  std::size_t remaining_bytes = pending_bytes_.size();
  for (int error_number = 0; remaining_bytes > 0 && error_number != EINVAL;) {
    char* destination = buffer.data();
    std::size_t capacity = buffer.size();
    error_number = iconv(converter_.get(), &source, &remaining_bytes, &destination, &capacity) ==
                           std::string::npos
                       ? errno
                       : 0;
    text.append(buffer.data(), destination);
    if (error_number != EILSEQ) continue;
    text += replacement_character;
    ++source;
    --remaining_bytes;
  }
  if (is_last) {
    char* destination = buffer.data();
    std::size_t capacity = buffer.size();
    iconv(converter_.get(), nullptr, nullptr, &destination, &capacity);
    text.append(buffer.data(), destination);
  }
  pending_bytes_.erase(0, pending_bytes_.size() - remaining_bytes);
  return text;
}

std::string convert_to_utf8(std::string_view bytes, const std::string& encoding) {
  const bool is_wide = encoding.starts_with("UTF-16") || encoding.starts_with("UTF-32");
  if (!is_wide && std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; }))
    return std::string(bytes);
  TextDecoder decoder(encoding);
  std::string text = decoder(bytes, true);
  if (decoder.has_incomplete_character()) text += replacement_character;
  return text;
}

}  // namespace avrflow
