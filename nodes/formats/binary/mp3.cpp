// MP3 files that do not state their length, through the decoder that libsndfile also uses.
#include <mpg123.h>
#include "nodes/formats/libraries/shared_library.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {

namespace {

class Mp3Reader : public SignalReader {
 public:
  explicit Mp3Reader(const std::string& path) : location_{path} {
    mpg123_handle* const decoder = decoder_.get();
    if (!decoder) throw std::bad_alloc();
    check_status(AVRFLOW_SYMBOL(mpg123, mpg123_param)(decoder, MPG123_ADD_FLAGS,
                                                      MPG123_FORCE_FLOAT | MPG123_QUIET, 0));
    check_status(AVRFLOW_SYMBOL(mpg123, mpg123_open)(decoder, path.c_str()));
    long rate = 0;
    int channel_count = 0;
    int encoding = 0;
    check_status(
        AVRFLOW_SYMBOL(mpg123, mpg123_getformat)(decoder, &rate, &channel_count, &encoding));
    check_status(AVRFLOW_SYMBOL(mpg123, mpg123_scan)(decoder));
    channels_ = create_numbered_channels(channel_count, rate,
                                         AVRFLOW_SYMBOL(mpg123, mpg123_length)(decoder));
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    const Index frame_bytes = 4 * std::ssize(channels_);
    bytes_.resize(std::min<Index>(out.range.size(), 1 << 13) * frame_bytes);
    std::size_t byte_count = 0;
    const int status = AVRFLOW_SYMBOL(mpg123, mpg123_read)(decoder_.get(), bytes_.data(),
                                                           bytes_.size(), &byte_count);
    if (status == MPG123_NEW_FORMAT)
      fail(location_, "the sample rate or the channel count changes within the file");
    if (status != MPG123_DONE) check_status(status);
    const Index count = static_cast<Index>(byte_count) / frame_bytes;
    for (int c = 0; c < std::ssize(channel_indices); ++c)
      decode_samples({}, {}, &bytes_[4UL * channel_indices[c]], frame_bytes, out[c].first(count));
    return count;
  }

 private:
  void check_status(int status) const {
    if (status != MPG123_OK)
      fail(location_, "truncated or corrupt: {}",
           AVRFLOW_SYMBOL(mpg123, mpg123_strerror)(decoder_.get()));
  }

  SourceLocation location_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> decoder_{
      AVRFLOW_SYMBOL(mpg123, mpg123_new)(nullptr, nullptr), AVRFLOW_SYMBOL(mpg123, mpg123_delete)};
  std::vector<char> bytes_;
};

}  // namespace

ReaderPtr open_mp3(const std::string& path) { return std::make_unique<Mp3Reader>(path); }

}  // namespace avrflow
