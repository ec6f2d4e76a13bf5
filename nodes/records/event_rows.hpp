// The fields that identify an event, at the start of a record about it.
#pragma once

#include <utility>
#include "nodes/contract/channels.hpp"
#include "nodes/contract/node.hpp"

namespace avrflow {

/// A record about another record starts with all fields of that.
class EventRows {
 public:
  EventRows() = default;
  explicit EventRows(const StreamType& in)
      : type_(in), input_field_count_(in.kind == Kind::records ? in.names.size() : 0) {
    if (in.kind == Kind::records) {
      if (in.find_field("end") >= 0)
        fail(
            "expected events, intervals or records of points, but the records have the field "
            "\"end\"");
      return;
    }
    type_.kind = Kind::records;
    type_.has_intervals = false;
    type_.record_classes = std::exchange(type_.names, {"sample", "time_s"});
    add_field("score");
    has_ends_ = in.has_intervals;
    if (has_ends_) type_.names.insert(type_.names.end(), {"end", "end_s"});
    if (in.width() > 1) type_.names.emplace_back("label");
  }

  /// Declares a float32 field, which the caller appends to each row.
  void add_field(std::string name) {
    type_.float32_fields.push_back(type_.width());
    type_.names.push_back(std::move(name));
  }
  StreamType build_type() const {
    StreamType type = type_;
    type.names = make_names_unique(std::move(type.names));
    return type;
  }

  /// Starts the row for `in.events[index]`.
  void begin_row(const Input& in, std::size_t index, std::vector<double>& records) const {
    if (input_field_count_ == 0) return begin_row(in.events[index], records);
    const auto row = in.records.subspan(index * input_field_count_, input_field_count_);
    records.insert(records.end(), row.begin(), row.end());
  }
  void begin_row(const Event& event, std::vector<double>& records) const {
    const Clock& clock = type_.clock;
    const Index sample = clock.get_sample(event.sample);
    records.insert(records.end(), {static_cast<double>(sample),
                                   clock.get_seconds(sample, event.offset), event.score});
    if (has_ends_) {
      const Index end = clock.get_sample(event.get_end() - 1) + 1;
      records.insert(records.end(), {static_cast<double>(end), clock.get_seconds(end)});
    }
    if (type_.record_classes.size() > 1) records.push_back(event.label);
  }

 private:
  StreamType type_;
  std::size_t input_field_count_ = 0;  ///< 0 for events.
  bool has_ends_ = false;
};

}  // namespace avrflow
