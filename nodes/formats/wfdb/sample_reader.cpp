#include "nodes/formats/wfdb/sample_reader.hpp"

#include <array>
#include <cstring>
#include <span>

#include "nodes/contract/limits.hpp"

namespace avrflow {

/// A format packs `samples_per_group` integers of `bit_depth` bits into `bytes_per_group` bytes.
struct WfdbFormat {
  int number;
  int bit_depth;
  int samples_per_group = 1;
  int bytes_per_group = 0;  ///< 0 for FLAC.
  void (*unpack)(const unsigned char* source, Index group_count,
                 std::int32_t* destination) = nullptr;

  /// Returns the number of bytes that `count` integers occupy.
  Index compute_byte_count(Index count) const {
    const Index remainder_count = count % samples_per_group;
    return count / samples_per_group * bytes_per_group +
           (number == 310 ? 2 * remainder_count : (remainder_count * bit_depth + 7) / 8);
  }
};

namespace {

template <int Bits>
std::int32_t extend_sign(std::uint32_t value) {
  return static_cast<std::int32_t>(value << (32 - Bits)) >> (32 - Bits);
}

template <int Number, int Bits, int Samples, int Bytes>
void unpack_groups(const unsigned char* __restrict source, Index group_count,
                   std::int32_t* __restrict destination) {
  for (Index i = 0; i < group_count; ++i, source += Bytes, destination += Samples) {
    std::uint32_t word = 0;
    for (int b = 0; b < Bytes; ++b) word |= std::uint32_t{source[b]} << (8 * b);
    if constexpr (Number == 212) {
      destination[0] = extend_sign<12>(word);
      destination[1] = extend_sign<12>(word >> 16 | (word >> 4 & 0xf00));
    } else if constexpr (Number == 310) {
      destination[0] = extend_sign<10>(word >> 1);
      destination[1] = extend_sign<10>(word >> 17);
      destination[2] = extend_sign<10>((word >> 11 & 0x1f) | (word >> 22 & 0x3e0));
    } else if constexpr (Number == 61) {
      destination[0] = extend_sign<16>(word << 8 | word >> 8);
    } else if constexpr (Number == 80 || Number == 160) {
      destination[0] = static_cast<std::int32_t>(word) - (1 << (Bits - 1));
    } else {
      for (int s = 0; s < Samples; ++s) destination[s] = extend_sign<Bits>(word >> (s * Bits));
    }
  }
}

template <int Number, int Bits, int Samples = 1, int Bytes = Bits / 8>
constexpr WfdbFormat packed{Number, Bits, Samples, Bytes,
                            unpack_groups<Number, Bits, Samples, Bytes>};

constexpr std::array formats{packed<8, 8>,          packed<16, 16>,        packed<24, 24>,
                             packed<32, 32>,        packed<61, 16>,        packed<80, 8>,
                             packed<160, 16>,       packed<212, 12, 2, 3>, packed<310, 10, 3, 4>,
                             packed<311, 10, 3, 4>, WfdbFormat{508, 8},    WfdbFormat{516, 16},
                             WfdbFormat{524, 24}};

}  // namespace

WfdbSampleReader::WfdbSampleReader(const WfdbHeader& header, int signal)
    : first_signal_index_(signal) {
  const auto& signals = header.signals;
  const std::string& path = signals[signal].file;
  while (first_signal_index_ > 0 && signals[first_signal_index_ - 1].file == path)
    --first_signal_index_;
  const WfdbSignal& first_signal = signals[first_signal_index_];
  format_ = std::ranges::find(formats, first_signal.format, &WfdbFormat::number);
  if (format_ == formats.end())
    fail(SourceLocation{header.path}, "unknown WFDB sample format {}", first_signal.format);
  const bool is_compressed = format_->bytes_per_group == 0;
  for (std::size_t s = first_signal_index_; s < signals.size() && signals[s].file == path; ++s) {
    if (signals[s].format != first_signal.format ||
        (is_compressed && signals[s].samples_per_frame != first_signal.samples_per_frame))
      fail(SourceLocation{header.path}, "the signals in {} differ in format", path);
    slots_.push_back({frame_width_, signals[s].samples_per_frame,
                      static_cast<std::uint32_t>(signals[s].initial_value)});
    frame_width_ += signals[s].samples_per_frame;
  }
  if (std::ranges::count(signals, path, &WfdbSignal::file) != std::ssize(slots_))
    fail(SourceLocation{header.path}, "corrupt: the signals in {} must be listed one after another",
         path);
  if (frame_width_ > limits::max_record_samples)
    fail(SourceLocation{header.path}, "a frame has {} samples, and the limit is {}", frame_width_,
         limits::max_record_samples);

  if (!is_file(path)) fail(SourceLocation{header.path}, "the signal file {} does not exist", path);
  if (is_compressed) {
    flac_.emplace(path);
    if (flac_->get_info().channels != std::ssize(slots_))
      fail(SourceLocation{path}, "the file has {} channels, but the header declares {}",
           flac_->get_info().channels, slots_.size());
    values_.resize(slots_.size());
    for (Index i = 0; i < first_signal.offset && flac_->read_frames(values_.data(), 1) == 1; ++i)
      continue;
    frame_count_ = flac_->get_frame_count() ? (*flac_->get_frame_count() - first_signal.offset) /
                                                  first_signal.samples_per_frame
                                            : header.frame_count.value_or(0);
  } else {
    input_ = std::make_unique<InputFile>(path);
    input_->skip_bytes(first_signal.offset, "the preamble");
    const Index bytes = input_->size().value_or(0) - first_signal.offset;
    Index count = (bytes / format_->bytes_per_group + 1) * format_->samples_per_group;
    while (format_->compute_byte_count(count) > bytes) --count;
    frame_count_ = count / frame_width_;
    if (!header.frame_count && bytes - format_->compute_byte_count(frame_count_ * frame_width_) >=
                                   format_->bytes_per_group)
      input_->throw_truncated_error("a frame");
  }
  if (frame_count_ < header.frame_count.value_or(0))
    fail(SourceLocation{path}, "truncated: {} declares {} samples, but the file has {}",
         header.path, header.frame_count.value_or(0), frame_count_);
  frame_count_ = header.frame_count.value_or(frame_count_);
}

std::optional<std::int32_t> WfdbSampleReader::get_missing_value() const {
  if (format_->number == 8) return std::nullopt;
  return -(Index{1} << (format_->bit_depth - 1));
}

void WfdbSampleReader::unpack_values(Index count) {
  const Index leftover_count = decoded_count_ - used_count_;
  std::memmove(values_.data(), values_.data() + used_count_, leftover_count * sizeof(std::int32_t));
  const Index required_count = std::max<Index>(0, count - leftover_count);
  const Index group_count =
      (required_count + format_->samples_per_group - 1) / format_->samples_per_group;
  // The last group may omit unused bytes; the input buffer's zero padding covers them.
  const std::string_view bytes = input_->peek_bytes(group_count * format_->bytes_per_group);
  if (std::ssize(bytes) < format_->compute_byte_count(required_count))
    input_->throw_truncated_error("the samples");
  format_->unpack(reinterpret_cast<const unsigned char*>(bytes.data()), group_count,
                  &values_[leftover_count]);
  input_->consume_bytes(std::min(group_count * format_->bytes_per_group, std::ssize(bytes)));
  decoded_count_ = leftover_count + group_count * format_->samples_per_group;
}

void WfdbSampleReader::decode_frames(Index count) {
  const Index value_count = count * frame_width_;
  if (value_count + 4 > std::ssize(values_)) values_.resize(value_count + 4);
  if (flac_) {
    const Index required_count = count * slots_[0].samples_per_frame;
    if (flac_->read_frames(values_.data(), required_count) < required_count)
      flac_->throw_truncated_error();
    const int shift = 32 - flac_->get_bit_depth();
    for (Index i = 0; i < value_count; ++i) values_[i] >>= shift;
  } else {
    unpack_values(value_count);
  }
  used_count_ = value_count;
  if (format_->number != 8) return;
  for (Index frame = 0; frame < value_count; frame += frame_width_)
    for (SignalSlot& slot : slots_)
      for (auto& value : std::span(values_).subspan(frame + slot.position, slot.samples_per_frame))
        value = static_cast<std::int32_t>(slot.running_sum += value);
}

void WfdbSampleReader::extract_signal(int signal, std::int32_t* destination) const {
  const SignalSlot& slot = slots_[signal - first_signal_index_];
  if (flac_ || slot.samples_per_frame == 1) {
    const Index stride = flac_ ? std::ssize(slots_) : frame_width_;
    const Index end = used_count_;
    for (Index i = flac_ ? signal - first_signal_index_ : slot.position; i < end; i += stride)
      *destination++ = values_[i];
  } else {
    for (Index i = slot.position; i < used_count_; i += frame_width_)
      destination = std::copy_n(&values_[i], slot.samples_per_frame, destination);
  }
}

}  // namespace avrflow
