// The Viterbi search for the best sequence of intervals, over classes that exclude each other.
#pragma once

#include <vector>
#include "nodes/contract/signal.hpp"

namespace avrflow {

/// A path's score is the sum of the `inside` evidence over the frames of its intervals, plus the
/// `start` and `end` evidence at their boundaries.
class PathSearch {
 public:
  struct Span {
    int class_index = -1;  ///< -1 if there is no interval.
    Range frames;
  };
  /// The evidence of one class. A boundary at frame j lies between frames j - 1 and j.
  struct Evidence {
    const float* inside;
    const float* start;
    const float* end;
  };

  /// `min_lengths` has one value per class, from 1 to `history_length`.
  PathSearch(const std::vector<Index>& min_lengths, Index history_length);

  /// Starts a new path at `frame`. An interval may start there without `start` evidence.
  void restart_at_frame(Index frame);
  /// Adds `frame_count` frames, from index 0 of each class's `evidence`.
  void add_frames(std::span<const Evidence> evidence, Index frame_count);
  /// The intervals of the best path that end at or after `first_frame`, in order. `first_frame`
  /// must lie within the history. An open interval ends at the next frame to be added.
  std::span<const Span> trace_path(Index first_frame);

 private:
  struct ClassState {
    Index min_length;
    double inside_sum = 0;  ///< Over all frames so far.
    /// The score of the best path that is inside an interval of this class, minus `inside_sum`.
    double score = 0;
    Index start = 0;              ///< Of that interval.
    std::vector<double> entries;  ///< By frame: what `score` would be for a start there.
  };

  std::vector<ClassState> classes_;
  /// By frame: the last interval of the best path that is outside all intervals there.
  std::vector<Span> last_spans_;
  Index index_mask_;  ///< Of the ring buffers.
  double outside_score_ = 0;
  Span last_span_;
  Index first_frame_ = 0;
  Index next_frame_ = 0;
  std::vector<Span> path_;
};

}  // namespace avrflow
