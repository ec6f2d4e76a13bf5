// Finds the column of a label table that identifies each row's recording.
#pragma once

#include <map>

#include "nodes/formats/labels/labels.hpp"

namespace avrflow {

/// A column that may name recordings.
struct KeyColumn {
  /// The role that the column's name implies.
  enum class Role { other, label, identifier, subject, record };

  /// Adds the cell of the next row, whose label is at `position`.
  void add_value(const std::string& value, std::size_t row, double position);
  /// Whether the column contains measurements rather than identifiers.
  bool is_measurement() const;
  /// Whether each value's rows are contiguous, and positions restart only between these groups.
  bool separates_timelines() const {
    return is_grouped && restart_count > 0 && !restarts_within_group;
  }

  std::string name;
  std::size_t index = 0;
  Role role = Role::other;
  std::map<std::string, std::vector<std::size_t>> rows;  ///< By value.
  /// The values, by their last path component with and without its extension.
  std::multimap<std::string, std::string> values_by_name;
  bool has_text = false;
  bool has_fractions = false;
  bool is_grouped = true;
  bool restarts_within_group = false;
  Index restart_count = 0;
  std::size_t row_count = 0;
  double last_position = -HUGE_VAL;
};

KeyColumn::Role infer_key_role(const std::string& column_name);

/// Returns the column that identifies recordings, or null. Throws if a column might identify
/// recordings but does not contain `options.record`.
const KeyColumn* find_record_column(std::span<const KeyColumn> columns, const LabelOptions& options,
                                    const SourceLocation& file);

/// Returns the sorted indices of the rows that `column` assigns to `recording`.
std::vector<std::size_t> select_rows(const KeyColumn& column, const std::string& recording,
                                     const SourceLocation& file);

}  // namespace avrflow
