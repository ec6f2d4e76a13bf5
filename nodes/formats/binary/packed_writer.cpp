// Writes raw samples, headerless or after an NPY or WAV header.
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/binary/offset.hpp"
#include "nodes/formats/encoders.hpp"

namespace avrflow {
namespace {

/// Warns of each non-zero offset, for a format limited to float32.
void warn_of_offsets(const StreamType& type) {
  for (int c = 0; c < std::ssize(type.offsets); ++c)
    if (type.offsets[c] != 0)
      emit_warning(describe_offset(type.names[c], type.offsets[c]) +
                   "; CSV, NPY and f64le are lossless");
}

/// Returns `signal` with its offsets added, as interleaved float32 or float64 bytes.
template <class Number>
std::string_view add_offsets(const StreamType& type, SignalView signal,
                             std::vector<Number>& frames) {
  frames.clear();
  for (Index i = signal.range.begin; i < signal.range.end; ++i)
    for (int c = 0; c < signal.channels; ++c)
      frames.push_back(static_cast<Number>(*signal.at(c, i) + type.get_offset(c)));
  return {reinterpret_cast<const char*>(frames.data()), frames.size() * sizeof(Number)};
}

class RawEncoder : public Encoder {
 public:
  RawEncoder(OutputFile& file, SampleType type) : file_(file), type_(type) {
    if (type.kind == 'f' && type.byte_count == 2)
      fail<UsageError>("{}: cannot write 16-bit floats; use f32le, which is lossless",
                       Setting{"to"});
  }

  void begin_recording(const StreamType& type, const std::string& /*record*/) override {
    stream_type_ = type;
    if (type_.kind == 'f' && type_.byte_count == 4) warn_of_offsets(type);
  }

  void write_block(const Input& block) override {
    if (type_ == SampleType{} && stream_type_.offsets.empty())
      return file_.write_bytes(get_sample_bytes(interleave_samples(block.signal, frames_)));
    add_offsets(stream_type_, block.signal, float64_frames_);
    for (const double sample : float64_frames_) {
      std::string bytes = encode_little_endian(encode_sample_bits(sample), type_.byte_count);
      if (type_.big_endian) std::ranges::reverse(bytes);
      file_.write_bytes(bytes);
    }
  }

 private:
  std::uint64_t encode_sample_bits(double sample) const {
    if (type_.kind == 'f')
      return type_.byte_count == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(sample))
                                   : std::bit_cast<std::uint64_t>(sample);
    const double value_count = std::ldexp(1, 8 * type_.byte_count);
    const double min_value = type_.kind == 's' ? -value_count / 2 : 0;
    if (sample != std::rint(sample) || sample < min_value || sample >= min_value + value_count)
      fail(
          "sample value {} does not fit the {}-bit integer type, and raw samples have no scale "
          "factor; write f32le",
          sample, 8 * type_.byte_count);
    return sample < 0 ? static_cast<std::uint64_t>(static_cast<Index>(sample))
                      : static_cast<std::uint64_t>(sample);
  }

  OutputFile& file_;
  SampleType type_;
  StreamType stream_type_;
  std::vector<float> frames_;
  std::vector<double> float64_frames_;
};

/// Writes floats after a fixed-size header that contains the frame count.
class HeaderedEncoder : public Encoder {
 public:
  using HeaderFormatter = std::string (*)(const StreamType& type, Index frames);

  /// If `supports_float64`, a signal with offsets is written as float64.
  HeaderedEncoder(OutputFile& file, HeaderFormatter header, bool supports_float64)
      : file_(file), format_header_(header), supports_float64_(supports_float64) {}

  void begin_recording(const StreamType& type, const std::string& /*record*/) override {
    type_ = type;
    if (!supports_float64_) warn_of_offsets(type);
    const std::string header = format_header_(type_, 0);
    if (file_.is_direct())
      spool_.emplace();
    else
      file_.write_bytes(header);
  }

  void write_block(const Input& block) override {
    const std::string_view bytes =
        type_.kind == Kind::records
            ? std::string_view(reinterpret_cast<const char*>(block.records.data()),
                               block.records.size_bytes())
        : type_.offsets.empty() ? get_sample_bytes(interleave_samples(block.signal, frames_))
        : supports_float64_     ? add_offsets(type_, block.signal, float64_frames_)
                                : add_offsets(type_, block.signal, frames_);
    frame_count_ += block.signal.range.size() + std::ssize(block.records) / type_.width();
    if (spool_)
      spool_->append_bytes(bytes);
    else
      file_.write_bytes(bytes);
  }

  void publish_partial(OutputFile& file) override {
    file.rewrite_start(format_header_(type_, frame_count_));
    file.publish_partial();
  }

  void finish_file(const std::string& /*suffix*/) override {
    if (!spool_) return file_.rewrite_start(format_header_(type_, frame_count_));
    file_.write_bytes(format_header_(type_, frame_count_));
    spool_->replay_samples(1, [&](auto samples) { file_.write_bytes(get_sample_bytes(samples)); });
  }

 private:
  OutputFile& file_;
  HeaderFormatter format_header_;
  bool supports_float64_;
  StreamType type_;
  std::optional<SpoolFile> spool_;
  std::vector<float> frames_;
  std::vector<double> float64_frames_;
  Index frame_count_ = 0;
};

std::string format_npy_header(const StreamType& type, Index frame_count) {
  constexpr int header_size = 128 - 10;
  const std::string entries =
      fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                  type.offsets.empty() && type.has_samples() ? 4 : 8, frame_count, type.width());
  return "\x93NUMPY" + encode_little_endian(1, 2) + encode_little_endian(header_size, 2) +
         fmt::format("{:{}}\n", entries, header_size - 1);
}

/// The ds64 chunk, with RF64's 64-bit sizes, is written as a JUNK chunk in files below 4 GiB.
std::string format_wav_header(const StreamType& type, Index frame_count) {
  const double rate = type.clock.get_frame_rate().value_or(0);
  const Index frame_bytes = 4 * type.width();
  if (rate < 1 || rate != std::rint(rate) || rate * static_cast<double>(frame_bytes) >= 0x1p32)
    fail<UsageError>(
        "WAV needs a positive integer sample rate in Hz, and under 2^32 bytes/s; the rate is {}: "
        "give {}, or write CSV or NPY",
        rate > 0 ? fmt::format("{} Hz", rate) : "unknown", Setting{"rate"});
  const auto integer_rate = static_cast<Index>(rate);
  const Index data_bytes = frame_count * frame_bytes;
  const Index riff_bytes = data_bytes + 74;
  const bool is_rf64 = riff_bytes >= 0xffffffff;
  const auto encode_size = [&](Index bytes) {
    return encode_little_endian(is_rf64 ? 0xffffffff : bytes, 4);
  };
  return (is_rf64 ? "RF64" : "RIFF") + encode_size(riff_bytes) + "WAVE" +
         (is_rf64 ? "ds64" : "JUNK") + encode_little_endian(28, 4) +
         encode_little_endian(riff_bytes, 8) + encode_little_endian(data_bytes, 8) +
         encode_little_endian(frame_count, 8) + encode_little_endian(0, 4) + "fmt " +
         encode_little_endian(18, 4) + encode_little_endian(3, 2) +
         encode_little_endian(type.width(), 2) + encode_little_endian(integer_rate, 4) +
         encode_little_endian(integer_rate * frame_bytes, 4) +
         encode_little_endian(frame_bytes, 2) + encode_little_endian(32, 4) + "data" +
         encode_size(data_bytes);
}

}  // namespace

EncoderPtr create_raw_encoder(OutputFile& file, SampleType type) {
  return std::make_unique<RawEncoder>(file, type);
}

EncoderPtr create_npy_encoder(OutputFile& file) {
  return std::make_unique<HeaderedEncoder>(file, format_npy_header, true);
}

EncoderPtr create_wav_encoder(OutputFile& file) {
  return std::make_unique<HeaderedEncoder>(file, format_wav_header, false);
}

}  // namespace avrflow
