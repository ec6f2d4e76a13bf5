// Reader factories for each format, selected by open_signal, and their shared utilities.
#pragma once

#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/signal_reader.hpp"

namespace avrflow {

using ReaderPtr = std::unique_ptr<SignalReader>;

/// The layout of consecutive samples of one type: `frame_count` frames, or to the end of input.
struct SampleLayout {
  SampleType type;
  Index channel_count = 1;
  std::optional<Index> frame_count;
  std::optional<double> rate;
  Scale scale;
  int padding_bytes = 0;         ///< Padding after each sample.
  bool is_planar = false;        ///< Channel-major order instead of interleaved.
  bool allows_pad_byte = false;  ///< One byte may follow the last frame.
  /// For a pipe: called after `frame_count` frames; throws if the rest is not a valid trailer.
  std::function<void(InputFile&)> check_trailer;
};

ReaderPtr open_packed(InputPtr input, const SampleLayout& layout);
ReaderPtr open_npy(InputPtr input);
ReaderPtr open_wav(InputPtr input);
ReaderPtr open_audio(InputFile& input);
ReaderPtr open_mp3(const std::string& path);
ReaderPtr open_miniseed(InputPtr input);
ReaderPtr open_edf(InputPtr input);
ReaderPtr open_wfdb(const std::string& header_path);
ReaderPtr open_slist(InputPtr input);
ReaderPtr open_table(InputPtr input, const ReadOptions& options);

/// The JSON files that describe `path`, nearest first; none unless it is a BIDS physiological
/// recording.
std::vector<std::string> list_bids_sidecars(const std::string& path);
ReaderPtr open_bids(InputPtr input, ReadOptions options, std::span<const std::string> sidecars);

/// The largest magnitude up to which float32 represents every integer.
inline constexpr double max_exact_float_integer = 0x1p24;

/// Throws unless 1 <= `count` <= limits::channels.
void check_channel_count(Index count, const SourceLocation& location);
/// Creates `count` channels named by their 0-based indices.
std::vector<Channel> create_numbered_channels(Index count, std::optional<double> rate,
                                              std::optional<Index> sample_count);

/// A reader for a format that is decoded in blocks of its own size, with optional gaps between.
class BlockReader : public SignalReader {
 public:
  Index read_frames(std::span<const int> channel_indices, SignalSpan out) final;

 protected:
  /// Starts a gap, or fills `block_`, or both in that order. Returns false at the end.
  virtual bool decode_next_block(std::span<const int> channel_indices) = 0;
  /// Whether `read_frames` can return frames without decoding another block.
  bool has_buffered_frames() const {
    return is_in_gap() || block_position_ < block_.get_view().range.end;
  }

  Signal block_;  ///< Its frame indices start at 0.

 private:
  Index block_position_ = 0;
};

}  // namespace avrflow
