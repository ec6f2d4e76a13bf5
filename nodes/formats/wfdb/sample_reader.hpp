// The stored integers of one WFDB signal file, in any sample format.
#pragma once

#include "nodes/formats/binary/sound_file.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {

struct WfdbFormat;

class WfdbSampleReader {
 public:
  /// Opens the file that contains `signal`, and checks its length against `header`.
  WfdbSampleReader(const WfdbHeader& header, int signal);

  /// The record's length, or else the file's.
  Index get_frame_count() const { return frame_count_; }
  /// The number of integers per frame, over all signals in the file.
  Index get_frame_width() const { return frame_width_; }
  /// The sentinel value for a missing sample, if the format has one.
  std::optional<std::int32_t> get_missing_value() const;
  /// Decodes the next `count` frames.
  void decode_frames(Index count);
  /// Copies the integers of `signal` from those frames to `destination`.
  void extract_signal(int signal, std::int32_t* destination) const;

 private:
  void unpack_values(Index count);

  struct SignalSlot {
    Index position = 0;  ///< Index of its first integer in a frame.
    Index samples_per_frame = 0;
    std::uint32_t running_sum = 0;  ///< The running sum for format 8, which stores differences.
  };

  const WfdbFormat* format_;
  InputPtr input_;
  std::optional<AudioFile> flac_;
  int first_signal_index_;  ///< Index of the first record signal in this file.
  std::vector<SignalSlot> slots_;
  Index frame_width_ = 0;
  Index frame_count_ = 0;
  std::vector<std::int32_t> values_;
  Index used_count_ = 0;  ///< Integers in the current frames; a few more may be decoded.
  Index decoded_count_ = 0;
};

}  // namespace avrflow
