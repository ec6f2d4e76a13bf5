// WAV and RF64. The header is parsed here, because libsndfile cannot stream it from a pipe and does
// not detect truncation.
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {
namespace {

constexpr Index max_padding_bytes = 4096;

enum Codec { pcm = 1, floating = 3, extensible = 0xfffe };

/// Whether `size` is a value that sox, arecord or ffmpeg writes for an unknown length.
bool is_placeholder_size(Index size) {
  return (size >= 0x7fff0000 && size <= 0x80000000) || (size >= 0xffff0000 && size <= 0xffffffff);
}

/// Whether `bytes` start a chunk, or an appended ID3 tag. `remaining_bytes` counts to end of file.
bool starts_chunk(std::string_view bytes, bool big_endian, std::optional<Index> remaining_bytes) {
  if (bytes.starts_with("ID3") ||
      (bytes.starts_with("TAG") && remaining_bytes.value_or(128) == 128))
    return true;
  const auto size = static_cast<Index>(decode_unsigned(bytes.substr(4, 4), big_endian));
  return std::ranges::all_of(bytes.substr(0, 4), [](char c) { return c >= ' ' && c <= 'z'; }) &&
         size + 8 <= remaining_bytes.value_or(Index{1} << 28) + 1;
}

/// Whether `bytes`, which follow the stated samples, are more samples, and not a chunk or padding.
/// `pad_bytes` is 1 after an odd data size, though some writers omit that byte.
bool is_sample_data(std::string_view bytes, Index pad_bytes, bool big_endian,
                    std::optional<Index> remaining_bytes) {
  if (std::ssize(bytes) < 8 + pad_bytes || starts_chunk(bytes, big_endian, remaining_bytes) ||
      starts_chunk(bytes.substr(pad_bytes), big_endian,
                   remaining_bytes ? std::optional(*remaining_bytes - pad_bytes) : std::nullopt))
    return false;
  return std::ssize(bytes) > max_padding_bytes ||
         bytes.find_first_not_of('\0') != std::string_view::npos;
}

bool describes_trigger(std::string_view comment) {
  const auto contains = [&](std::string_view substring) {
    return comment.find(substring) != std::string_view::npos;
  };
  return contains("AudioMoth") && (contains("threshold was") || contains("trigger"));
}

class WavHeader {
 public:
  /// Reads up to the first sample.
  explicit WavHeader(InputFile& input) : input_(input) {
    const std::string riff_header(input.read_bytes(12, "the header"));
    if (!is_one_of(riff_header.substr(0, 4), {"RIFF", "RIFX", "RF64", "BW64"}) ||
        !riff_header.ends_with("WAVE"))
      fail(input.get_location(), "not a WAV file: expected RIFF, RIFX, RF64 or BW64, then WAVE");
    big_endian_ = riff_header[3] == 'X';
    std::optional<Index> rf64_data_size;
    for (;;) {
      const std::string chunk(input.read_bytes(8, "the header"));
      const Index size = decode_field(chunk, 4, 4);
      if (chunk.starts_with("data")) {
        resolve_data_length(rf64_data_size.value_or(size), decode_field(riff_header, 4, 4) + 8);
        return;
      }
      const std::string body(input.read_bytes(std::min<Index>(size, 1024), "the header"));
      input.skip_bytes(size + size % 2 - std::ssize(body), "the header");
      if (chunk.starts_with("fmt ")) read_format(body);
      if (chunk.starts_with("LIST") && describes_trigger(body)) check_coded_blocks();
      if (chunk.starts_with("ds64") && size >= 16) rf64_data_size = decode_field(body, 8, 8);
    }
  }

  SampleLayout layout;
  bool is_uncompressed = false;  ///< Uncompressed PCM or floating point.

 private:
  Index decode_field(std::string_view bytes, std::size_t position, std::size_t size) const {
    return static_cast<Index>(decode_unsigned(bytes.substr(position, size), big_endian_));
  }

  /// A triggered AudioMoth recording encodes each silence as a 512-byte block among the samples: 32
  /// samples of 1 or -1, which encode the number of omitted blocks, and then zeros.
  void check_coded_blocks() const {
    constexpr Index block_size = 512;
    const auto is_coded = [](std::string_view block) {
      for (std::size_t i = 0; i < 64; i += 2)
        if (const auto bits = decode_unsigned(block.substr(i, 2)); bits != 1 && bits != 0xffff)
          return false;
      return block.find_first_not_of('\0', 64) == std::string_view::npos;
    };
    bool has_coded_block = input_.is_live();
    std::string block(block_size, '\0');
    for (Index position = 0; !has_coded_block && position + block_size <= input_.size();
         position += block_size) {
      input_.read_bytes_at(position, block.data(), block_size, "the samples");
      has_coded_block = is_coded(block);
    }
    if (has_coded_block)
      fail(input_.get_location(),
           "triggered AudioMoth recordings (T.WAV) omit silent segments; expand the file with the "
           "AudioMoth Configuration App, and read the result");
  }

  void read_format(std::string_view body) {
    if (body.size() < 16)
      fail(input_.get_location(), "corrupt: the format chunk has {} bytes; expected at least 16",
           body.size());
    const bool is_extensible = decode_field(body, 0, 2) == extensible && body.size() >= 28;
    // In RIFX, writers differ over whether the GUID starts with 16 or 32 bits.
    const Index codec =
        is_extensible ? decode_field(body, 24, 2) | (big_endian_ ? decode_field(body, 26, 2) : 0)
                      : decode_field(body, 0, 2);
    layout.channel_count = decode_field(body, 2, 2);
    check_channel_count(layout.channel_count, input_.get_location());
    layout.rate = static_cast<double>(decode_field(body, 4, 4));
    frame_bytes_ = decode_field(body, 12, 2);
    is_uncompressed = codec == pcm || codec == floating;
    const auto container_bytes = static_cast<int>(frame_bytes_ / layout.channel_count);
    // Outside the extensible format, padding follows a sample, as in arecord's S24_LE.
    const int sample_bytes = is_extensible || big_endian_
                                 ? container_bytes
                                 : static_cast<int>(decode_field(body, 14, 2) + 7) / 8;
    layout.type = {codec == floating   ? 'f'
                   : sample_bytes == 1 ? 'u'
                                       : 's',
                   sample_bytes, big_endian_};
    layout.padding_bytes = container_bytes - sample_bytes;
    if (layout.rate == 0 || frame_bytes_ == 0 ||
        (is_uncompressed && (!layout.type.is_valid() || container_bytes < sample_bytes ||
                             frame_bytes_ % layout.channel_count != 0)))
      fail(input_.get_location(),
           "corrupt: invalid format chunk: {} Hz, {} channels, {} bytes per sample, {} bytes per "
           "frame",
           *layout.rate, layout.channel_count, sample_bytes, frame_bytes_);
    if (is_uncompressed && codec == pcm)
      layout.scale = {sample_bytes == 1 ? 128.0 : 0, std::ldexp(1, 1 - 8 * sample_bytes)};
  }

  void resolve_data_length(Index size, Index declared_file_size) {
    if (frame_bytes_ == 0)
      fail(input_.get_location(), "corrupt: the data chunk precedes the format chunk");
    const auto remaining_bytes =
        input_.size() ? std::optional(*input_.size() - input_.get_position()) : std::nullopt;
    const bool is_empty = size == 0 && declared_file_size > input_.get_position() &&
                          !is_placeholder_size(declared_file_size - 8) &&
                          input_.size() == declared_file_size && !has_trailing_samples(0);
    layout.allows_pad_byte = true;
    if (size < 0 || (size == 0 && !is_empty) ||
        (is_placeholder_size(size) &&
         (!remaining_bytes || size > *remaining_bytes || has_trailing_samples(size)))) {
      if (remaining_bytes > 0)
        emit_warning(input_.get_location().format_prefix() +
                     "the header has no length, so samples are read to the end of the file");
      return;
    }
    if (remaining_bytes && size > *remaining_bytes)
      fail(input_.get_location(),
           "truncated: the header declares {} bytes of samples, but the file has {}", size,
           *remaining_bytes);
    if (remaining_bytes && has_trailing_samples(size))
      fail(input_.get_location(),
           "corrupt: the header declares {} bytes of samples, but {} follow; repair the file with "
           "sox --ignore-length",
           size, *remaining_bytes);
    layout.frame_count = size / frame_bytes_;
    layout.check_trailer = [size, partial_bytes = size % frame_bytes_,
                            big_endian = big_endian_](InputFile& input) {
      const std::string_view bytes = input.peek_bytes(partial_bytes + max_padding_bytes + 1);
      if (is_sample_data(bytes.substr(std::min(partial_bytes, std::ssize(bytes))), size % 2,
                         big_endian, {}))
        fail(input.get_location(),
             "corrupt: the header declares {} bytes of samples, but more follow; repair the file "
             "with sox --ignore-length",
             size);
    };
  }

  /// Whether the file continues after `size` bytes of samples with neither a chunk nor padding.
  bool has_trailing_samples(Index size) {
    const Index position = input_.get_position() + size;
    const Index remaining_bytes = input_.size().value_or(0) - position;
    std::string bytes(std::clamp<Index>(remaining_bytes, 0, max_padding_bytes + 1), '\0');
    input_.read_bytes_at(position, bytes.data(), std::ssize(bytes), "the last chunk");
    return is_sample_data(bytes, size % 2, big_endian_, remaining_bytes);
  }

  InputFile& input_;
  bool big_endian_ = false;
  Index frame_bytes_ = 0;
};

}  // namespace

ReaderPtr open_wav(InputPtr input) {
  if (input->is_live() && input->peek_bytes(1).empty()) return open_packed(std::move(input), {});
  const WavHeader header(*input);
  if (header.is_uncompressed) return open_packed(std::move(input), header.layout);
  if (!header.layout.frame_count && !input->is_live())
    fail(input->get_location(),
         "corrupt: the samples are compressed, and the header has no length");
  return open_audio(*input);
}

}  // namespace avrflow
