// The types of the data on the edges of a graph.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "nodes/contract/signal.hpp"

namespace avrflow {

enum class Kind { signal, windows, events, records };

inline std::vector<std::string> names(Kind /*unused*/) {
  return {"signal", "windows", "events", "records"};
}

/// A windows stream is a signal with this metadata; the windows are never copied.
struct Window {
  Index before = 0;
  Index after = 0;
  Index hop = 1;
};

/// The static description of a stream, known before processing starts.
struct StreamType {
  Kind kind = Kind::signal;
  Clock clock;
  /// The channels of a signal, the classes of events, or the fields of records.
  std::vector<std::string> names;
  Window window;
  /// The offset subtracted from each channel to preserve float32 precision, for a writer of the
  /// unprocessed signal to add back. Empty if all are 0.
  std::vector<double> offsets;
  /// The events are the starts of intervals, and each is followed by an event for its end.
  bool has_intervals = false;
  /// The classes are those of a recording's labels, so another recording may have others.
  bool has_label_classes = false;
  /// For records: the classes, which their field `label` indexes.
  std::vector<std::string> record_classes{"event"};
  /// For records: the indices of the fields that have the precision of float32.
  std::vector<int> float32_fields;

  int width() const { return static_cast<int>(names.size()); }
  const std::vector<std::string>& get_classes() const {
    return kind == Kind::records ? record_classes : names;
  }
  /// The index of `name` in `names`, or -1.
  int find_field(std::string_view name) const {
    const auto match = std::ranges::find(names, name);
    return match == names.end() ? -1 : static_cast<int>(match - names.begin());
  }
  double get_offset(int channel) const { return offsets.empty() ? 0 : offsets[channel]; }
  bool has_samples() const { return kind == Kind::signal || kind == Kind::windows; }
};

struct Event {
  Index sample = 0;  ///< In recording samples.
  float score = 1;
  int label = 0;     ///< The index of its class in StreamType::names.
  float offset = 0;  ///< Its position is `sample` + `offset`, with `offset` from -0.5 to 0.5.
  Index length = 0;  ///< Of an interval that starts at `sample`; 0 for a point.

  /// The `length` of an interval whose end is not yet known.
  static constexpr Index open_length = Index{1} << 60;

  /// The first sample after the interval.
  Index get_end() const { return sample + length; }
  Range get_range() const { return {sample, get_end()}; }
  /// In a stream of intervals, the event for this interval's start has no length.
  Event create_start_event() const { return {sample, score, label}; }
  /// The event for its end lies at its last sample, and has its length.
  Event create_end_event() const { return {get_end() - 1, score, label, 0, length}; }
  bool operator==(const Event&) const = default;
};

/// Sorts by sample, then by class.
inline void sort_events(std::vector<Event>& events) {
  const auto get_key = [](const Event& e) {
    return std::tuple(e.sample, e.label, e.score, e.length);
  };
  if (!std::ranges::is_sorted(events, {}, get_key)) std::ranges::sort(events, {}, get_key);
}

/// A contiguous part of a stream. Even if empty, it marks the stream complete up to `range.end`.
struct Block {
  Range range;  ///< In frames of a signal; in the recording's samples otherwise.
  bool is_last = false;
  Signal signal;
  std::vector<Event> events;    ///< Sorted by sample, then by class.
  std::vector<Range> ignored;   ///< Sorted ranges in which the presence of events is unknown.
  std::vector<double> records;  ///< Complete rows, in row-major order. NaN is an undefined value.
};

}  // namespace avrflow
