// Channel and label types, and the options for reading recordings and labels.
#pragma once

#include "nodes/contract/param.hpp"
#include "nodes/contract/stream.hpp"

namespace avrflow {

struct Channel {
  std::string name;  ///< The name in the file, or else the 0-based index.
  std::string unit;
  std::optional<double> rate;
  std::optional<Index> sample_count;  ///< Set if known without reading the samples.
  std::string sensor;                 ///< The sensor type, if the file states one.
  double offset = 0;                  ///< Subtracted from each sample by `read_frames`.
  bool is_trigger = false;            ///< It holds labels, so it is not selected by default.
};

/// User-supplied format options, for properties that the file does not state.
struct ReadOptions {
  std::string format;       ///< Such as "csv" or "f32le". Default: by extension; text for stdin.
  int raw_channels = 1;     ///< The channel count of interleaved raw samples.
  std::string separator;    ///< The cell separator. This and later options are detected by default.
  std::string decimal;      ///< "point" or "comma".
  std::string time_column;  ///< A name, a 0-based index, or "none".
  std::string time_unit;    ///< "s", "ms", "us", "ns" or "samples".
  std::optional<int> skip_lines;
  std::string encoding;
  std::optional<double> rate;        ///< User-supplied; used to infer the unit of unitless times.
  std::string date_order;            ///< "day_first" or "month_first".
  std::vector<std::string> missing;  ///< Cell values that denote a missing sample.
  std::string variable;              ///< The array to read from a file that has several.
  std::string label_column;          ///< May hold true and false.
  /// The options apply to several files, so an option for another format is not an error.
  bool is_shared = false;

  Params params();
};

struct Labels {
  std::vector<std::string> classes;  ///< Sorted, and at least one: "event" where none is named.
  std::vector<Event> events;         ///< Sorted by sample, then class.
  std::vector<Range> ignored;        ///< Sorted and disjoint; left out of training and scoring.
  std::optional<double> rate;  ///< The rate of the indices: the recording's, or else the file's.
  /// The labels are times, and the recording's timeline could not be read in advance.
  bool assume_no_drift = false;

  bool has_ends() const {
    return std::ranges::any_of(events, [](const Event& event) { return event.length > 0; });
  }
  /// Throws if a label has no end. `source` names the labels in the message.
  void check_ends(const std::string& source) const;
};

class SharedTables;
std::shared_ptr<SharedTables> create_label_table_cache();

/// The data needed to convert a recording's times to sample indices.
struct RecordingTimes {
  std::shared_ptr<const Timeline> timeline;  ///< Null if the times cannot be read in advance.
  std::optional<Index> sample_count;
};

struct LabelOptions {
  std::optional<double> rate;     ///< The recording's sample rate.
  std::vector<std::string> only;  ///< The classes to keep; by default all, or WFDB's beats.
  std::string unit;    ///< "samples" or a unit of time, for a column that could be either.
  std::string record;  ///< The recording's path, for a file that labels several.
  std::optional<Index>
      sample_count;              ///< The recording's length, to distinguish indices from seconds.
  bool keep_duplicates = false;  ///< Keep duplicate events, as for detections.
  bool intervals = false;  ///< Every label must have an end. Selects WFDB's waves and rhythms.
  std::string decimal;     ///< As for the recording's own table.
  std::string encoding;
  std::string date_order;               ///< As for the recording's own table.
  std::string origin;                   ///< "start" or "clock": the time origin, if ambiguous.
  std::string position_column;          ///< The column of label positions, if ambiguous.
  std::string record_column;            ///< The column that names each row's recording, or "none".
  std::string variable;                 ///< The array or tier to read from a file that has several.
  bool is_sidecar = false;              ///< The file is named after the recording.
  std::optional<StartTime> start_time;  ///< The recording's start time.
  /// Reads all of the recording's timestamps, so it is called only for labels given as times.
  std::function<RecordingTimes()> scan_times;
  /// Shared between copies, so a table that labels a whole archive is read once.
  std::shared_ptr<SharedTables> table_cache = create_label_table_cache();

  Params params();
};

Labels read_labels(const std::string& path, const LabelOptions& options = {});

}  // namespace avrflow
