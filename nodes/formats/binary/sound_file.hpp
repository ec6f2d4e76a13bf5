// Reads compressed audio with libsndfile.
#pragma once

#include <sndfile.h>

#include <memory>
#include <string>

#include "nodes/contract/index.hpp"

namespace avrflow {

class AudioFile {
 public:
  explicit AudioFile(std::string path);

  const SF_INFO& get_info() const { return info_; }
  /// Unknown in a FLAC file that was written to a pipe.
  std::optional<Index> get_frame_count() const;
  /// The bits per sample of a FLAC file.
  int get_bit_depth() const;
  /// These return fewer than `count` frames only at the end, and throw if the file is truncated.
  Index read_frames(float* destination, Index count);
  Index read_frames(std::int32_t* destination, Index count);
  [[noreturn]] void throw_truncated_error() const;

 private:
  void check_length() const;
  Index check_read_count(Index read_count, Index requested_count);

  std::string path_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, nullptr};
  Index position_ = 0;
};

}  // namespace avrflow
