// The event that a record stands for, so that nodes treat records and events alike.
#pragma once

#include "nodes/contract/stream.hpp"

namespace avrflow {

/// A record lies at its `sample` or, if it has an `end`, at the last sample before that.
class RecordLocator {
 public:
  explicit RecordLocator(const StreamType& type)
      : clock_(type.clock),
        sample_(type.find_field("sample")),
        time_(type.find_field("time_s")),
        end_(type.find_field("end")),
        score_(type.find_field("score")),
        label_(type.find_field("label")) {}

  Event locate_record(std::span<const double> row) const {
    Event event{static_cast<Index>(end_ < 0 ? row[sample_] : row[end_] - 1)};
    if (score_ >= 0) event.score = static_cast<float>(row[score_]);
    if (label_ >= 0) event.label = static_cast<int>(row[label_]);
    if (time_ >= 0 && end_ < 0 && clock_.rate)
      event.offset =
          static_cast<float>((row[time_] - clock_.get_seconds(event.sample)) * *clock_.rate);
    return event;
  }

 private:
  Clock clock_;
  // The indices of the fields, or -1.
  int sample_;
  int time_;
  int end_;
  int score_;
  int label_;
};

}  // namespace avrflow
