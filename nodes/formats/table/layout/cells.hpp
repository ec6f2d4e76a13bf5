// Classifies and parses the cells and column names of a text table.
#pragma once

#include <span>
#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {

/// `missing_value` is a token such as NaN or n/a, or a lead-off marker. `timestamp` is a date, a
/// time of day or both.
enum class CellType { empty, missing_value, number, timestamp, text };

/// A number may have either decimal mark.
CellType classify_cell(std::string_view cell);
inline bool is_value(CellType cell_type) {
  return cell_type != CellType::empty && cell_type != CellType::text;
}

/// Removes the enclosing quotes, and the whitespace just inside double quotes.
std::string_view strip_quotes(std::string_view cell);
std::optional<double> parse_cell_number(std::string_view cell, char decimal);
std::optional<bool> parse_boolean(std::string_view cell);
/// Whether `cell` resembles a number, even an unparsable one: "1,234.5", "(12)" or "#DIV/0!".
bool is_number_like(std::string_view cell);
/// Whether the single `mark` in `cell` could be a thousands separator, as in 1,234.
bool has_thousands_pattern(std::string_view cell, char mark);
bool is_comment(std::string_view line);
/// The number of cells before a trailing comment and trailing empty cells. The first `column_count`
/// always count. If `column_count` is 0 (unknown), only # starts a comment: names may start with %.
std::size_t count_data_cells(std::span<const std::string_view> cells, std::size_t column_count = 0);

/// Splits `name` into lower-case words: "sensorTime [ns]" gives sensor, time and ns.
std::vector<std::string> split_name_words(std::string_view name);
bool has_word(const std::vector<std::string>& words,
              std::initializer_list<std::string_view> candidates);
/// The text inside the brackets at the end of `name`, or an empty view.
std::string_view get_bracketed_suffix(std::string_view name);
/// The length of `unit` in seconds, e.g. 1e-3 for "ms".
std::optional<double> parse_time_unit(std::string_view unit);
/// The length in seconds of the unit in a column name such as "time_ms" or "Time (s)".
std::optional<double> infer_time_unit(std::string_view name);
/// The unit of a Unix `time` in seconds, inferred from its magnitude.
std::optional<double> infer_epoch_unit(double time);
/// Whether a channel called `name` contains labels by default.
bool is_label_name(std::string_view name);
/// Whether a column called `name` is a time column, regardless of its values.
bool is_time_name(std::string_view name);

}  // namespace avrflow
