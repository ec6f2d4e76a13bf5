// Raw samples, which are also the body of an NPY or WAV file.
#include <array>

#include "nodes/formats/readers.hpp"
#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {
namespace {

class PackedReader : public SignalReader {
 public:
  PackedReader(InputPtr input, const SampleLayout& layout)
      : input_(std::move(input)), layout_(layout), data_offset_(input_->get_position()) {
    check_channel_count(layout.channel_count, input_->get_location());
    frame_bytes_ = layout.channel_count * (layout.type.byte_count + layout.padding_bytes);
    layout_.is_planar &= layout.channel_count > 1;
    if (const auto size = input_->size()) {
      const Index available_count = (*size - data_offset_) / frame_bytes_;
      if (layout.frame_count && *layout.frame_count > available_count)
        throw_truncated_error(available_count);
      if (!layout.frame_count) check_trailing_bytes((*size - data_offset_) % frame_bytes_);
      char last_byte = 1;
      if (available_count > 0 && can_have_pad_byte() && available_count % 2 == 0)
        input_->read_bytes_at(*size - 1, &last_byte, 1, "the samples");
      layout_.frame_count = layout.frame_count.value_or(available_count - (last_byte == 0));
    } else if (layout_.is_planar) {
      fail(input_->get_location(),
           "an array in Fortran order cannot be streamed; read it from a file");
    }
    channels_ = create_numbered_channels(layout.channel_count, layout.rate, layout_.frame_count);
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    Index count = out.range.size();
    if (layout_.frame_count) count = std::min(count, *layout_.frame_count - position_);
    if (count == 0 && is_live() && layout_.check_trailer) layout_.check_trailer(*input_);
    if (count == 0) return 0;
    out = out.renumber_frames(position_).slice_frames({position_, position_ + count});
    if (is_live())
      count = read_from_pipe(channel_indices, out);
    else
      read_from_file(channel_indices, out);
    position_ += count;
    return count;
  }

  bool is_live() const override { return input_->is_live(); }

  bool wait_for_data(std::chrono::milliseconds timeout) override {
    return std::ssize(input_->get_buffered_bytes()) >= frame_bytes_ ||
           position_ == layout_.frame_count || input_->wait_for_data(timeout);
  }

  std::optional<double> peek_sample(int channel, Index sample) override {
    if (layout_.frame_count && sample >= *layout_.frame_count) return std::nullopt;
    const Index bytes = layout_.type.byte_count;
    const Index offset = layout_.is_planar
                             ? (channel * *layout_.frame_count + sample) * bytes
                             : sample * frame_bytes_ + channel * (bytes + layout_.padding_bytes);
    std::array<char, 8> stored{};
    if (!is_live())
      input_->read_bytes_at(data_offset_ + offset, stored.data(), bytes, "the samples");
    else if (const std::string_view head = input_->peek_bytes(offset + bytes);
             std::ssize(head) >= offset + bytes)
      head.copy(stored.data(), bytes, offset);
    else
      return std::nullopt;
    return layout_.scale.convert_to_physical(load_sample(layout_.type, stored.data()));
  }

  double find_offset(int channel) override {
    return layout_.type.fits_float() ? 0 : SignalReader::find_offset(channel);
  }

 private:
  [[noreturn]] void throw_truncated_error(Index available_count) const {
    fail(input_->get_location(), "truncated: the header declares {} samples, but the input has {}",
         *layout_.frame_count, available_count);
  }

  void check_trailing_bytes(Index bytes) const {
    if (bytes <= (layout_.allows_pad_byte ? 1 : 0)) return;
    const std::string message =
        fmt::format("truncated: the last frame has {} of {} bytes", bytes, frame_bytes_);
    if (data_offset_ != 0) fail(input_->get_location(), "{}", message);
    fail(input_->get_location(), "{}; check {} and {}", message, Setting{"format"},
         Setting{"raw_channels"});
  }

  Scale get_scale(int channel) const {
    return layout_.scale.subtract_offset(channels_[channel].offset);
  }

  void deinterleave_frames(const char* frames, std::span<const int> channel_indices,
                           SignalSpan out) const {
    for (int c = 0; c < std::ssize(channel_indices); ++c)
      decode_samples(
          layout_.type, get_scale(channel_indices[c]),
          frames + channel_indices[c] * (layout_.type.byte_count + layout_.padding_bytes),
          frame_bytes_, out[c]);
  }

  /// RIFF pads an odd number of 8-bit samples with a 0 byte. It is known to be a sample only if
  /// another byte follows.
  bool can_have_pad_byte() const {
    return layout_.allows_pad_byte && !layout_.frame_count && frame_bytes_ == 1;
  }
  bool is_possible_pad_byte(Index index) const {
    return can_have_pad_byte() && (position_ + index) % 2 == 1 &&
           input_->peek_bytes(index + 1).substr(index, 1) == std::string_view("\0", 1);
  }

  Index read_from_pipe(std::span<const int> channel_indices, SignalSpan out) {
    const std::string_view bytes = input_->peek_bytes(frame_bytes_ + is_possible_pad_byte(0));
    Index count = std::min(out.range.size(), std::ssize(bytes) / frame_bytes_);
    if (count > 0 && count == std::ssize(bytes) && is_possible_pad_byte(count - 1)) --count;
    if (count == 0 && !input_->is_interrupted()) {
      if (layout_.frame_count) throw_truncated_error(position_);
      check_trailing_bytes(std::ssize(bytes));
    }
    if (count > 0)
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the frames give the size
      deinterleave_frames(bytes.data(), channel_indices,
                          out.slice_frames({position_, position_ + count}));
    input_->consume_bytes(count * frame_bytes_);
    return count;
  }

  /// Reads in 128 KiB chunks, which stay in the cache between the copy and the conversion.
  void read_from_file(std::span<const int> channel_indices, SignalSpan out) {
    if (out.channels == 1 && layout_.channel_count == 1 && layout_.type == SampleType{'f', 4} &&
        layout_.scale == Scale{}) {
      // Unscaled mono float32 needs no conversion, so it is read directly into `out`.
      input_->read_bytes_at(data_offset_ + out.range.begin * frame_bytes_,
                            reinterpret_cast<char*>(out.data), out.range.size() * frame_bytes_,
                            "the samples");
      return mark_non_finite_missing(out[0]);
    }
    const Index bytes = layout_.is_planar ? layout_.type.byte_count : frame_bytes_;
    const Index frames_per_chunk = std::max<Index>(1, (1 << 17) / bytes);
    for (Index position = out.range.begin; position < out.range.end; position += frames_per_chunk) {
      const SignalSpan chunk =
          out.slice_frames(Range{position, position + frames_per_chunk}.clip_to_range(out.range));
      const auto read_chunk = [&](Index first) {
        const Index size = chunk.range.size() * bytes;
        if (size > std::ssize(chunk_buffer_)) chunk_buffer_.resize(size);
        input_->read_bytes_at(data_offset_ + first * bytes, chunk_buffer_.data(), size,
                              "the samples");
        return chunk_buffer_.data();
      };
      if (layout_.is_planar)
        for (int c = 0; c < std::ssize(channel_indices); ++c)
          decode_samples(layout_.type, get_scale(channel_indices[c]),
                         read_chunk(channel_indices[c] * *layout_.frame_count + position), bytes,
                         chunk[c]);
      else
        deinterleave_frames(read_chunk(position), channel_indices, chunk);
    }
  }

  InputPtr input_;
  SampleLayout layout_;
  Index data_offset_;
  Index frame_bytes_ = 0;
  Index position_ = 0;
  std::vector<char> chunk_buffer_;
};

}  // namespace

ReaderPtr open_packed(InputPtr input, const SampleLayout& layout) {
  return std::make_unique<PackedReader>(std::move(input), layout);
}

}  // namespace avrflow
