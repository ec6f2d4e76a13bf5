#include "nodes/formats/binary/sound_file.hpp"

#include <mutex>

#include "nodes/formats/libraries/shared_library.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {
namespace {

/// The end offset of the last chunk, which may exceed the file size; 0 if a size is -1 (unknown).
Index find_caf_end(const InputFile& input) {
  Index end = 8;
  for (std::string header(12, '\0'); end + 12 <= input.size();) {
    input.read_bytes_at(end, header.data(), 12, "a chunk");
    const auto size = decode_unsigned(std::string_view(header).substr(4), true);
    if (size >> 62) return 0;
    end += 12 + static_cast<Index>(size);
  }
  return end;
}

bool has_last_ogg_page(const InputFile& input) {
  constexpr std::size_t header_size = 27;
  constexpr int end_of_stream = 4;
  std::string tail(std::min<Index>(input.size().value_or(0), 1 << 17), '\0');
  input.read_bytes_at(input.size().value_or(0) - std::ssize(tail), tail.data(), std::ssize(tail),
                      "the last page");
  const std::size_t page = tail.rfind(std::string_view("OggS\0", 5));
  if (page == std::string::npos || page + header_size > tail.size()) return false;
  const std::size_t segment_count = static_cast<unsigned char>(tail[page + header_size - 1]);
  std::size_t end = page + header_size + segment_count;
  for (const unsigned char size : tail.substr(page + header_size, segment_count)) end += size;
  return end <= tail.size() && (tail[page + 5] & end_of_stream);
}

/// Whether the first frame, after any ID3 tag, is a Xing or Info frame with the frame count.
bool has_mp3_length(InputFile& input) {
  Index tag_size = 0;
  if (input.starts_with("ID3")) {
    for (const char byte : input.read_bytes(10, "the tag").substr(6))
      tag_size = tag_size << 7 | (byte & 0x7f);
    input.skip_bytes(tag_size, "the tag");
  }
  const std::string_view frame = input.peek_bytes(64).substr(0, 64);
  return frame.find("Xing") != std::string_view::npos ||
         frame.find("Info") != std::string_view::npos;
}

class AudioReader : public SignalReader {
 public:
  AudioReader(AudioFile file, const SourceLocation& location) : file_(std::move(file)) {
    check_channel_count(file_.get_info().channels, location);
    channels_ = create_numbered_channels(file_.get_info().channels, file_.get_info().samplerate,
                                         file_.get_frame_count());
    frames_.resize(1 << 14);
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    const Index channel_count = std::ssize(channels_);
    const Index count = file_.read_frames(
        frames_.data(), std::min(out.range.size(), std::ssize(frames_) / channel_count));
    for (int c = 0; c < std::ssize(channel_indices); ++c)
      decode_samples({}, {}, reinterpret_cast<const char*>(&frames_[channel_indices[c]]),
                     4 * channel_count, out[c].first(count));
    return count;
  }

 private:
  AudioFile file_;
  std::vector<float> frames_;
};

}  // namespace

AudioFile::AudioFile(std::string path) : path_(std::move(path)) {
  // libsndfile stores the error of a failed sf_open in a global variable.
  static std::mutex open_mutex;
  const std::scoped_lock lock(open_mutex);
  file_ = {AVRFLOW_SYMBOL(sndfile, sf_open)(path_.c_str(), SFM_READ, &info_),
           AVRFLOW_SYMBOL(sndfile, sf_close)};
  if (!file_)
    fail(SourceLocation{path_}, "cannot decode: {}", AVRFLOW_SYMBOL(sndfile, sf_strerror)(nullptr));
  check_length();
}

// libsndfile does not detect truncation in these containers.
void AudioFile::check_length() const {
  const int container = info_.format & SF_FORMAT_TYPEMASK;
  InputFile input(path_);
  const Index size = input.size().value_or(0);
  const std::string header(input.peek_bytes(24));
  Index declared_size = 0;
  if (container == SF_FORMAT_AIFF)
    declared_size = 8 + static_cast<Index>(decode_unsigned(header.substr(4, 4), true));
  if (container == SF_FORMAT_W64)
    declared_size = static_cast<Index>(decode_unsigned(header.substr(16, 8)));
  if (container == SF_FORMAT_CAF) declared_size = find_caf_end(input);
  // Encoders differ by a few bytes in how they count headers and padding.
  if (declared_size > size + 8)
    fail(SourceLocation{path_}, "truncated: the header declares {} bytes, but the file has {}",
         declared_size, size);
  if (container == SF_FORMAT_OGG && !has_last_ogg_page(input))
    fail(SourceLocation{path_},
         "truncated: the last Ogg page is incomplete or has no end-of-stream flag");
}

std::optional<Index> AudioFile::get_frame_count() const {
  return info_.frames == SF_COUNT_MAX ? std::nullopt : std::optional<Index>(info_.frames);
}

int AudioFile::get_bit_depth() const {
  const int encoding = info_.format & SF_FORMAT_SUBMASK;
  return encoding == SF_FORMAT_PCM_S8 ? 8 : encoding == SF_FORMAT_PCM_16 ? 16 : 24;
}

Index AudioFile::read_frames(float* destination, Index count) {
  return check_read_count(AVRFLOW_SYMBOL(sndfile, sf_readf_float)(file_.get(), destination, count),
                          count);
}

Index AudioFile::read_frames(std::int32_t* destination, Index count) {
  return check_read_count(AVRFLOW_SYMBOL(sndfile, sf_readf_int)(file_.get(), destination, count),
                          count);
}

Index AudioFile::check_read_count(Index read_count, Index requested_count) {
  position_ += read_count;
  if (AVRFLOW_SYMBOL(sndfile, sf_error)(file_.get()) != SF_ERR_NO_ERROR)
    fail(SourceLocation{path_}, "truncated or corrupt: {}",
         AVRFLOW_SYMBOL(sndfile, sf_strerror)(file_.get()));
  if (read_count < requested_count && position_ < get_frame_count().value_or(0))
    throw_truncated_error();
  return read_count;
}

void AudioFile::throw_truncated_error() const {
  fail(SourceLocation{path_},
       "truncated: the file ends after {} samples, fewer than the header declares", position_);
}

ReaderPtr open_audio(InputFile& input) {
  if (input.is_live() || input.is_stdin())
    fail(input.get_location(), "compressed audio is read from files only; pipe it as PCM WAV");
  AudioFile file(input.get_location().file);
  constexpr int mpeg_container = 0x230000;  // SF_FORMAT_MPEG, which older versions lack.
  // libsndfile would stop at a length that it estimates from the first frame.
  if ((file.get_info().format & SF_FORMAT_TYPEMASK) == mpeg_container && !has_mp3_length(input))
    return open_mp3(input.get_location().file);
  return std::make_unique<AudioReader>(std::move(file), input.get_location());
}

}  // namespace avrflow
