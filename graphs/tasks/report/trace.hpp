// A signal's page data: a min/max envelope of all of it, and selected tiles at full resolution.
#pragma once

#include <set>

#include "nodes/formats/writer.hpp"

namespace avrflow::page {

class Trace : public Writer {
 public:
  static constexpr Index tile_length = 256;  ///< In frames; a tile has one quantisation scale.
  static constexpr Index tile_bytes = 2 * tile_length + 40;
  static constexpr int max_channel_count = 8;

  /// Each envelope point covers about `samples_per_point` samples of the recording.
  Trace(const StreamType& type, double samples_per_point);

  int get_channel_count() const { return static_cast<int>(channels_.size()); }
  /// Includes the recording's `samples` at full resolution. Returns the frame ranges of the new
  /// tiles.
  std::vector<Range> include_range(Range samples);
  bool includes_frame(Index frame) const { return tile_indices_.contains(frame / tile_length); }

  void begin_recording(const StreamType& /*type*/, const std::string& /*record*/) override {}
  void write_block(const Input& block) override;
  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}

  /// Call after the last block is written.
  Value build_summary() const;

 private:
  struct Channel {
    std::string name;
    std::vector<float> minima;
    std::vector<float> maxima;
    std::vector<float> detail;  ///< The included tiles, concatenated.
  };

  Ratio step_;
  Index bin_length_;  ///< Frames per envelope point.
  Index frame_count_ = 0;
  std::set<Index> tile_indices_;
  std::vector<Channel> channels_;
};

}  // namespace avrflow::page
