#include "nodes/formats/libraries/inflater.hpp"

#include <zlib.h>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/libraries/shared_library.hpp"

namespace avrflow {

namespace {

constexpr std::string_view gzip_signature = "\x1f\x8b\x08";

class Inflater : public ByteSource {
 public:
  Inflater(InputPtr input, Compression compression, std::uint32_t crc)
      : input_(std::move(input)), compression_(compression), expected_crc_(crc) {
    const int window_bits = compression == Compression::gzip   ? 16 + MAX_WBITS
                            : compression == Compression::zlib ? MAX_WBITS
                                                               : -MAX_WBITS;
    if (AVRFLOW_SYMBOL(zlib, inflateInit2_)(&stream_, window_bits, ZLIB_VERSION, sizeof stream_) !=
        Z_OK)
      throw std::bad_alloc();
    end_stream_ = {&stream_, AVRFLOW_SYMBOL(zlib, inflateEnd)};
  }

  Index read_bytes(std::span<char> destination) override {
    const Index count = compression_ == Compression::zip_stored ? copy_bytes(destination)
                                                                : inflate_bytes(destination);
    output_size_ += count;
    check_expansion(static_cast<double>(output_size_), input_->get_position(),
                    input_->get_location());
    if (compression_ < Compression::zip_deflated) return count;
    crc_ = AVRFLOW_SYMBOL(zlib, crc32_z)(crc_, reinterpret_cast<const Bytef*>(destination.data()),
                                         count);
    if (count == 0 && crc_ != expected_crc_)
      fail(input_->get_location(), "corrupt: a member's checksum is wrong");
    return count;
  }

  bool wait_for_data(std::chrono::milliseconds timeout) override {
    return has_pending_output_ || !input_->get_buffered_bytes().empty() ||
           input_->wait_for_data(timeout);
  }

 private:
  Index copy_bytes(std::span<char> destination) {
    const auto count =
        static_cast<Index>(input_->peek_bytes(1).copy(destination.data(), destination.size()));
    input_->consume_bytes(count);
    return count;
  }

  /// A gzip file may have several members, and zeros after them.
  bool start_next_member() {
    if (compression_ != Compression::gzip) return false;
    while (input_->starts_with({"\0", 1})) input_->consume_bytes(1);
    if (input_->peek_bytes(1).empty()) return false;
    has_ended_ = false;
    return AVRFLOW_SYMBOL(zlib, inflateReset)(&stream_) == Z_OK;
  }

  Index inflate_bytes(std::span<char> destination) {
    const auto capacity = static_cast<uInt>(std::min<std::size_t>(destination.size(), 1 << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(destination.data());
    stream_.avail_out = capacity;
    while (stream_.avail_out == capacity && (!has_ended_ || start_next_member())) {
      const std::string_view bytes =
          has_pending_output_ ? input_->get_buffered_bytes() : input_->peek_bytes(1);
      if (bytes.empty() && !has_pending_output_) {
        if (input_->is_interrupted()) break;
        input_->throw_truncated_error("compressed data");
      }
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
      stream_.avail_in = static_cast<uInt>(bytes.size());
      const int status = AVRFLOW_SYMBOL(zlib, inflate)(&stream_, Z_NO_FLUSH);
      input_->consume_bytes(std::ssize(bytes) - stream_.avail_in);
      has_ended_ = status == Z_STREAM_END;
      has_pending_output_ = stream_.avail_out == 0 && !has_ended_;
      if (status != Z_OK && status != Z_BUF_ERROR && !has_ended_)
        fail(input_->get_location(), "corrupt compressed data: {}",
             stream_.msg ? stream_.msg : "invalid stream");
    }
    return capacity - stream_.avail_out;
  }

  InputPtr input_;
  Compression compression_;
  uLong expected_crc_;
  uLong crc_ = 0;
  z_stream stream_{};
  std::unique_ptr<z_stream, int (*)(z_streamp)> end_stream_{nullptr, nullptr};
  Index output_size_ = 0;
  bool has_ended_ = false;
  bool has_pending_output_ = false;
};

}  // namespace

void check_expansion(double size, Index compressed_size, const SourceLocation& file) {
  if (size > limits::max_expansion_bytes &&
      size > static_cast<double>(compressed_size) * limits::max_expansion_ratio)
    fail(file, "{} stored bytes expand to {:.0f}; above {} bytes, the limit is a factor of {}",
         compressed_size, size, limits::max_expansion_bytes, limits::max_expansion_ratio);
}

InputPtr open_inflated(InputPtr input, Compression compression, std::uint32_t crc) {
  const std::string name = input->get_location().file;
  const bool is_live = input->is_live();
  return std::make_unique<InputFile>(
      name, is_live, std::make_unique<Inflater>(std::move(input), compression, crc));
}

InputPtr inflate_if_gzip(InputPtr input) {
  return input->starts_with(gzip_signature) ? open_inflated(std::move(input), Compression::gzip)
                                            : std::move(input);
}

}  // namespace avrflow
