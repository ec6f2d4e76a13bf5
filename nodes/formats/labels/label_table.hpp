// Labels in a text table, with or without a header. An Audacity label track is one without.
#pragma once

#include "nodes/formats/labels/label_clock.hpp"
#include "nodes/formats/labels/record_column.hpp"

namespace avrflow {

/// A label table in the file's own units. Conversion to sample indices depends on the recording.
struct LabelTable {
  struct Row {
    Index line;
    double position;
    double end;
    double time;  ///< In seconds, if there is a time column in addition to sample indices.
    float score;
    std::string name;
  };

  SourceLocation file;
  Index column = 0;            ///< The 1-based position column.
  std::optional<double> unit;  ///< The position unit in seconds; nullopt for samples.
  bool is_unit_known = false;
  /// The unit of the end column, if declared: in seconds, or 0 for samples.
  std::optional<double> end_unit;
  bool end_is_duration = false;
  bool has_times = false;
  LabelClock::TimeBase time_base = LabelClock::TimeBase::unknown;
  std::vector<Row> rows;
  std::map<std::size_t, Error>
      row_errors;  ///< By row. An invalid row fails only its own recording.
  std::vector<KeyColumn> key_columns;

  /// Returns the labels of the recording `options.record`.
  Labels extract_labels(const LabelOptions& options) const;
  /// Adds all rows. Returns whether their positions are times.
  bool add_to_list(LabelList& list) const;
  /// See `read_labels_by_record`.
  std::vector<std::pair<std::string, Labels>> split_by_record(const LabelOptions& options) const;
};

LabelTable read_label_table(InputPtr input, const LabelOptions& options);

}  // namespace avrflow
