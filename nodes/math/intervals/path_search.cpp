#include "nodes/math/intervals/path_search.hpp"

#include <bit>

namespace avrflow {

PathSearch::PathSearch(const std::vector<Index>& min_lengths, Index history_length)
    : last_spans_(std::bit_ceil(static_cast<std::size_t>(history_length + 1))),
      index_mask_(std::ssize(last_spans_) - 1) {
  for (const Index min_length : min_lengths)
    classes_.push_back(
        {.min_length = min_length, .entries = std::vector<double>(last_spans_.size())});
  path_.reserve(last_spans_.size() + 1);
}

void PathSearch::restart_at_frame(Index frame) {
  first_frame_ = next_frame_ = frame;
  outside_score_ = 0;
  last_span_ = {};
  for (ClassState& state : classes_) {
    state.inside_sum = 0;
    state.score = -std::numeric_limits<double>::infinity();
    for (Index start = frame + 1 - state.min_length; start < frame; ++start)
      state.entries[start & index_mask_] = state.score;
  }
}

void PathSearch::add_frames(std::span<const Evidence> evidence, Index frame_count) {
  // Local copies stay in registers, since no store can alias them.
  const Index first_frame = first_frame_;
  const Index mask = index_mask_;
  const std::span classes(classes_);
  double outside_score = outside_score_;
  Span last_span = last_span_;
  for (Index i = 0, frame = next_frame_; i < frame_count; ++i, ++frame) {
    for (std::size_t c = 0; c < classes.size(); ++c) {
      const double score = classes[c].score + classes[c].inside_sum + evidence[c].end[i];
      if (score <= outside_score) continue;
      outside_score = score;
      last_span = {static_cast<int>(c), {classes[c].start, frame}};
    }
    last_spans_[frame & mask] = last_span;
    for (std::size_t c = 0; c < classes.size(); ++c) {
      ClassState& state = classes[c];
      const double inside_sum = state.inside_sum;
      state.inside_sum = inside_sum + evidence[c].inside[i];
      state.entries[frame & mask] =
          outside_score + (frame > first_frame ? evidence[c].start[i] : 0) - inside_sum;
      const Index start = frame + 1 - state.min_length;
      const double entry = state.entries[start & mask];
      // Without a branch, which would be unpredictable.
      const bool is_better = entry > state.score;
      state.start += is_better * (start - state.start);
      state.score = std::max(state.score, entry);
    }
  }
  next_frame_ += frame_count;
  outside_score_ = outside_score;
  last_span_ = last_span;
}

std::span<const PathSearch::Span> PathSearch::trace_path(Index first_frame) {
  Span span = last_span_;
  double best_score = outside_score_;
  for (int c = 0; c < std::ssize(classes_); ++c) {
    const ClassState& state = classes_[c];
    if (state.score + state.inside_sum <= best_score) continue;
    best_score = state.score + state.inside_sum;
    span = {c, {state.start, next_frame_}};
  }
  path_.clear();
  while (span.class_index >= 0 && span.frames.end >= first_frame) {
    path_.push_back(span);
    span = span.frames.begin < first_frame ? Span{} : last_spans_[span.frames.begin & index_mask_];
  }
  std::ranges::reverse(path_);
  return path_;
}

}  // namespace avrflow
