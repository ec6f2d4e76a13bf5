// The metadata in a table's preamble, or in cells beside its data.
#pragma once

#include <string>
#include <vector>

#include "nodes/contract/timeline.hpp"

namespace avrflow {

struct TableMetadata {
  std::optional<double> rate;
  std::optional<double> time_unit;   ///< In seconds.
  std::vector<double> rates;         ///< By column, where one line gives several; 0 for none.
  std::vector<std::string> units;    ///< By column, including the key cell "unit".
  std::vector<std::string> columns;  ///< Column names from a bracketed list.
  std::vector<std::string> labels;   ///< The column names that `sensors` corresponds to.
  std::vector<std::string> sensors;
  /// From the indented "name:" and "unit:" lines of a YAML list of channels.
  std::vector<std::string> listed_names;
  std::vector<std::string> listed_units;
  std::optional<StartTime> start_time;

  std::string get_sensor(const std::string& column_name) const;

  /// Parses a line such as "Sample Rate = 250 Hz" or "Delta_X,0.004". An earlier rate takes
  /// precedence. Returns whether `text` declares a rate.
  bool parse_line(std::string_view text, char separator, char decimal);
};

}  // namespace avrflow
