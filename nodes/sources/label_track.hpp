// Streams one set of labels in step with its recording.
#pragma once

#include "nodes/contract/node.hpp"
#include "nodes/formats/input.hpp"

namespace avrflow {

class LabelTrack {
 public:
  /// `labels` must outlive the track. `source` names them in messages.
  LabelTrack(const Labels& labels, bool has_intervals, std::string source);

  StreamType get_type(const Clock& clock) const {
    return {.kind = Kind::events,
            .clock = clock,
            .names = labels_->classes,
            .has_intervals = has_intervals_,
            .has_label_classes = true};
  }
  const Labels& get_labels() const { return *labels_; }
  /// Frame i is sample i + `skipped_count` of the recording.
  void add_labels(Range frames, Index skipped_count, const Output& label_output);
  void warn_about_unused_labels(Index sample_count) const;

 private:
  void add_intervals(Range frames, Index skipped_count, std::vector<Event>& events);

  const Labels* labels_;
  bool has_intervals_;
  std::string source_;
  std::size_t next_label_index_ = 0;  ///< The first interval that has not started.
  /// The start event of each, and its end in the recording's samples.
  std::vector<std::pair<Event, Index>> open_intervals_;
};

}  // namespace avrflow
