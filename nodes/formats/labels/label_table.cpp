#include "nodes/formats/labels/label_table.hpp"

#include <cmath>

#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {
namespace {

using Row = LabelTable::Row;
using Rows = std::span<const Row>;

/// Checks the rate implied by the sample and time columns against the recording's, or infers it.
void check_rate_consistency(const LabelTable& table, Rows rows, LabelList& list) {
  if (rows.empty()) return;
  const auto [first, last] = std::ranges::minmax(rows, {}, &Row::position);
  const double sample_span = last.position - first.position;
  const double time_span = last.time - first.time;
  auto& rate = list.options.rate;
  const bool has_integer_times =
      last.time == std::rint(last.time) && first.time == std::rint(first.time);
  if (rate && std::abs(sample_span / *rate - time_span) >
                  0.02 * time_span + (has_integer_times ? 1 : 0.1) + 1 / *rate)
    fail(table.file,
         "the sample and time columns imply {:.6} Hz, but the recording's sample rate is {} Hz; "
         "specify {} or seconds to select a column",
         sample_span / time_span, *rate, Setting{"label_unit", "samples"});
  if (rate || !is_valid_rate(last.position / last.time)) return;
  const double implied_rate = round_to_fewest_digits(
      last.position / last.time, std::min(0.5 / last.position, 5e-4 / last.time));
  if (std::abs(first.time * implied_rate - first.position) <= 1) rate = implied_rate;
}

/// Infers the unit of a unitless position column: fractions are seconds; integers are ambiguous.
std::optional<double> infer_position_unit(const LabelTable& table, Rows rows,
                                          const LabelOptions& options) {
  std::optional<double> unit = table.unit;
  if (!table.is_unit_known && !options.unit.empty()) {
    unit = parse_time_unit(options.unit);
  } else if (!table.is_unit_known && !rows.empty()) {
    const double max_position = std::ranges::max(rows, {}, &Row::position).position;
    if (max_position == 1 && rows.size() > 8 &&
        std::ranges::all_of(rows, [](auto& row) { return row.position == 0 || row.position == 1; }))
      fail(table.file,
           "the position column contains only 0s and 1s; list the event positions, or add it as a "
           "label column to the signal table");
    const bool is_past_end =
        options.rate && options.sample_count &&
        max_position * *options.rate > static_cast<double>(*options.sample_count);
    const bool is_dated = options.start_time && options.start_time->has_date();
    if (is_dated && infer_epoch_unit(max_position))
      unit = infer_epoch_unit(max_position);
    else if (std::ranges::any_of(rows,
                                 [](auto& row) { return row.position != std::rint(row.position); }))
      unit = 1;
    else if (options.rate.value_or(1) != 1 && !is_past_end)
      fail(table.file,
           "the label positions could be in samples or seconds; specify {} or seconds, or name the "
           "column sample or time_s",
           Setting{"label_unit", "samples"});
  }
  return unit;
}

void convert_label_rows(const LabelTable& table, Rows rows, LabelList& list) {
  if (rows.empty()) return;
  const auto unit = infer_position_unit(table, rows, list.options);
  const double end_unit = table.end_unit.value_or(unit.value_or(0));
  std::optional<LabelClock> clock;
  std::vector<double> times;
  for (const Row& row : rows)
    if (unit || (end_unit > 0 && !table.end_is_duration && !std::isnan(row.end)))
      times.push_back(unit ? row.position * *unit : row.end * end_unit);
  if (!times.empty() && (unit || list.options.rate))
    clock.emplace(list, times, table.time_base, table.file);

  const auto find_end = [&](const Row& row, Index begin,
                            const SourceLocation& location) -> std::optional<Index> {
    if (std::isnan(row.end) || (end_unit > 0 && !list.options.rate && !is_ignored_class(row.name)))
      return std::nullopt;
    if (end_unit == 0)
      return (table.end_is_duration ? begin : 0) + LabelList::round_to_sample(row.end, location);
    const double seconds = row.end * end_unit;
    if (unit && table.end_is_duration)
      return clock->find_sample(row.position * *unit + seconds, location);
    if (!table.end_is_duration && clock) return clock->find_sample(seconds, location);
    return begin + LabelList::round_to_sample(seconds * list.get_rate(), location);
  };
  std::vector<std::pair<Index, bool>> brackets;
  for (const Row& row : rows) {
    const SourceLocation location{table.file.file, row.line, table.column};
    if (!unit && (row.position != std::rint(row.position)))
      fail(location,
           "sample index {} is not an integer; if the positions are in seconds, specify {}",
           row.position, Setting{"label_unit", "seconds"});
    const Index sample = unit ? clock->find_sample(row.position * *unit, location)
                              : LabelList::round_to_sample(row.position, location);
    const auto end = find_end(row, sample, location);
    if (row.name == "[" || row.name == "]")
      brackets.emplace_back(sample, row.name == "[");
    else if (!is_ignored_class(row.name) || end >= sample)
      list.add_range(sample, end, row.name, row.score);
    else
      fail(location,
           "the ignored range at sample {} needs an end at or after its start, in a column named "
           "end",
           sample);
  }
  std::ranges::sort(brackets);
  for (const auto& [sample, is_opening] : brackets) list.add_bracket(sample, is_opening);
}

/// Converts the rows at `indices`, selected by `column`, to labels; all rows if `column` is null.
Labels convert_rows(const LabelTable& table, const KeyColumn* column,
                    std::span<const std::size_t> indices, const LabelOptions& options) {
  LabelList list(options, table.file.file);
  std::vector<Row> selected;
  for (const std::size_t index : indices) {
    if (const auto row_error = table.row_errors.find(index); row_error != table.row_errors.end())
      throw Error(row_error->second);
    selected.push_back(table.rows[index]);
    if (column->role == KeyColumn::Role::label) selected.back().name.clear();
  }
  if (!column && !table.row_errors.empty()) throw Error(table.row_errors.begin()->second);
  const Rows rows = column ? Rows(selected) : Rows(table.rows);
  if (table.has_times) check_rate_consistency(table, rows, list);
  convert_label_rows(table, rows, list);
  return std::move(list).build_labels();
}

}  // namespace

bool LabelTable::add_to_list(LabelList& list) const {
  convert_label_rows(*this, rows, list);
  return infer_position_unit(*this, rows, list.options).has_value();
}

Labels LabelTable::extract_labels(const LabelOptions& options) const {
  const KeyColumn* const key = find_record_column(key_columns, options, file);
  return convert_rows(*this, key,
                      key ? select_rows(*key, options.record, file) : std::vector<std::size_t>(),
                      options);
}

std::vector<std::pair<std::string, Labels>> LabelTable::split_by_record(
    const LabelOptions& options) const {
  std::vector<std::pair<std::string, Labels>> records;
  if (const KeyColumn* const key = find_record_column(key_columns, options, file))
    for (const auto& [name, indices] : key->rows)
      records.emplace_back(name, convert_rows(*this, key, indices, options));
  return records;
}

}  // namespace avrflow
