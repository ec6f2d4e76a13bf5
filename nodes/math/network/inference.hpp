// Runs a network over a stream.
#pragma once

#include "nodes/math/network/stage.hpp"

namespace avrflow {

/// Processes cache-sized tiles. Each stage keeps the history that later ones need, so no frame is
/// recomputed across tiles or calls.
class Inference {
 public:
  explicit Inference(const Network& network);

  /// Also clears the history.
  void set_weights(std::span<const float> weights);
  /// `in` must view a Signal and cover network.get_input_range(out.range). Missing input is read as
  /// 0. Output frame j is missing if input frame j * stride is missing in every channel. A call
  /// whose range begins at the end of the previous one continues the same signal.
  void compute_output(SignalView in, SignalSpan out);

 private:
  struct BufferSize {
    Index tile_frame_count = 0;     ///< The most frames that one tile computes.
    Index history_frame_count = 0;  ///< The most frames that later stages need of earlier tiles.
  };

  /// Discards the history.
  void reserve_tile(Index frame_count);
  void measure_buffer_sizes();
  /// Discards the history, and computes all that output frame `first` needs before its own tile.
  void restart_at_frame(Index first);
  /// Computes, in each stage, the frames not yet buffered that the outputs before `end` depend on.
  void advance_stages(Index end);
  /// Returns the span for the frames of stage `index` from its last buffered one up to `end`.
  SignalSpan append_frames(std::size_t index, Index end);

  Network network_;
  std::vector<NetworkStage> stages_;
  std::vector<BufferSize> buffer_sizes_;
  std::vector<Range> required_ranges_;
  Index max_tile_size_;
  Index tile_size_ = 0;
  std::optional<Index> next_frame_;  ///< The output frame that the history leads up to.
};

}  // namespace avrflow
