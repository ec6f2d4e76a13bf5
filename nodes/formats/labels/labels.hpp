// Reading labels of any format.
#pragma once

#include <memory>
#include <string>

#include "nodes/contract/param.hpp"
#include "nodes/contract/stream.hpp"
#include "nodes/contract/timeline.hpp"
#include "nodes/formats/input.hpp"

namespace avrflow {

/// Returns the labels by recording name. Empty unless `path` is a table with a record column.
std::vector<std::pair<std::string, Labels>> read_labels_by_record(const std::string& path,
                                                                  const LabelOptions& options);

/// Whether `path` has a sidecar label suffix, such as .events.csv.
bool is_sidecar_name(const std::string& path);

/// The sidecar file, such as NAME.events.csv or NAME.atr, or `recording` if it embeds labels.
/// If the user has named a label variable, a recording that has variables comes first.
std::optional<std::string> find_sidecar_label_file(const std::string& recording,
                                                   bool has_variable = false);

}  // namespace avrflow
