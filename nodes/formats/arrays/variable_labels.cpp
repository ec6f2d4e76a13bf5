// Finds the labels in a file of named arrays.
#include "nodes/formats/arrays/variables.hpp"
#include "nodes/formats/labels/label_table.hpp"
#include "nodes/formats/table/layout/cells.hpp"

namespace avrflow {

namespace {

/// Prefers the arrays with a name for labels, and then those that are not as long as the signal.
std::vector<const Variable*> list_label_candidates(const VariableFile& file,
                                                   std::optional<Index> sample_count) {
  const auto get_rank = [&](const Variable& variable) {
    if (!variable.open_source) return -1;
    if (has_label_name(variable) || is_one_of(variable.get_name(), {"start_time", "spike_times"}))
      return 2;
    return variable.count_values() != 1 && variable.get_max_length() != sample_count &&
                   !has_time_name(variable)
               ? 1
               : 0;
  };
  int max_rank = 0;
  for (const Variable& variable : file.variables) max_rank = std::max(max_rank, get_rank(variable));
  std::vector<const Variable*> candidates;
  for (const Variable& variable : file.variables)
    if (get_rank(variable) == max_rank) candidates.push_back(&variable);
  return candidates;
}

void add_mask_labels(std::span<const double> mask, LabelList& list) {
  for (auto first = std::ranges::find(mask, 1); first != mask.end();) {
    const auto end = std::find(first, mask.end(), 0);
    if (list.options.intervals || end - first > 1)
      list.add_range(first - mask.begin(), end - mask.begin(), "");
    else
      list.add_label(first - mask.begin(), "");
    first = std::find(end, mask.end(), 1);
  }
}

/// One column has positions; two have starts and ends; three are MNE's sample, previous code and
/// code.
std::vector<LabelTable::Row> convert_to_rows(const VariableFile& file, const Variable& variable,
                                             std::span<const double> values) {
  const std::vector<Index> shape = variable.get_storage_shape();
  const bool is_single_row = variable.shape.size() == 2 && variable.shape[0] == 1 &&
                             variable.shape[1] == 2 && !file.is_matlab;
  // A label is a row as declared, unless only the other direction fits.
  bool is_transposed = variable.is_column_major && shape[1] > 1;
  if (shape[!is_transposed] > 3 || is_single_row) is_transposed = !is_transposed;
  const Index width = shape[!is_transposed];
  const Index count = shape[is_transposed];
  const auto get_value = [&](Index row, Index column) {
    return values[is_transposed ? column * count + row : row * width + column];
  };
  std::vector<LabelTable::Row> rows;
  for (Index i = 0; i < count && width > 0; ++i) {
    if (width > 3 || (width == 3 && !variable.is_integer) ||
        (width == 2 && get_value(i, 1) < get_value(i, 0)))
      fail(file.location,
           "{} is not a list of labels: expected positions, rows of a start and an end, MNE's "
           "events, or a mask of 0s and 1s",
           variable.path);
    rows.push_back({0, get_value(i, 0), width == 2 ? get_value(i, 1) : NAN, NAN, 1,
                    width == 3 ? fmt::format("{}", get_value(i, 2)) : ""});
  }
  return rows;
}

/// The times of an NWB table are seconds after the session's reference time.
void apply_nwb_conventions(const VariableFile& file, const Variable& variable, LabelTable& table,
                           const LabelOptions& options) {
  const Variable* const stop_times = variable.get_name() == "start_time"
                                         ? file.find_variable(variable.get_parent() + "/stop_time")
                                         : nullptr;
  const std::vector<double> ends =
      stop_times ? file.read_numbers(*stop_times) : std::vector<double>();
  const auto session = VariableContext(file, variable).find_start_time();
  const double origin =
      session && options.start_time && options.start_time->has_date() ? session->seconds : 0;
  table.unit = 1;
  table.is_unit_known = true;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].position += origin;
    table.rows[i].end = origin + (i < ends.size() ? ends[i] : table.rows[i].end);
  }
}

}  // namespace

void read_variable_labels(const VariableFile& file, LabelList& list) {
  const LabelOptions& options = list.options;
  const Variable& variable =
      file.select_variable(options.variable, list_label_candidates(file, options.sample_count),
                           {"start_time", "spike_times", "timestamps"}, "label_variable");
  const std::vector<double> values = file.read_numbers(variable);
  const bool is_binary =
      std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; });
  if (is_binary && values.size() > 8 && variable.get_max_length() == std::ssize(values)) {
    if (options.sample_count.value_or(std::ssize(values)) != std::ssize(values))
      fail(file.location, "the mask {} has {} values, but the recording has {} samples",
           variable.path, values.size(), *options.sample_count);
    return add_mask_labels(values, list);
  }
  if (values.size() > 8 && !std::ranges::is_sorted(values) &&
      (variable.get_max_length() == options.sample_count ||
       (variable.get_max_length() == std::ssize(values) && std::ranges::min(values) < 0)))
    fail(file.location,
         "{} is unsorted, and has negative values or one for each sample, so it seems to be a "
         "recording; expected labels",
         variable.path);
  LabelTable table{.file = file.location, .rows = convert_to_rows(file, variable, values)};
  const bool is_nwb = std::ranges::count(file.variables, "session_start_time", &Variable::path) > 0;
  const VariableContext context(file, variable);
  const Index row_count = std::ssize(table.rows);
  auto classes =
      context.find_texts({"label", "labels", "class", "classes", "symbols", "types"}, row_count);
  // In NWB, a description documents its column.
  if (classes.empty() && !is_nwb)
    classes = context.find_texts({"description", "descriptions"}, row_count);
  for (std::size_t i = 0; i < classes.size(); ++i) table.rows[i].name = classes[i];
  if (is_nwb && !variable.is_integer) {
    apply_nwb_conventions(file, variable, table, options);
  } else if (options.unit.empty()) {
    table.unit = variable.is_integer ? std::nullopt : infer_time_unit(variable.get_name());
    table.is_unit_known = table.unit || variable.is_integer ||
                          has_word(split_name_words(variable.get_name()),
                                   {"sample", "samples", "index", "indices", "idx"});
  }
  if (!table.add_to_list(list) && file.is_matlab)
    emit_warning(
        "sample indices in a MAT file are read as counting from 0; if they count from 1, as in "
        "MATLAB, each label is 1 sample late");
}

}  // namespace avrflow
