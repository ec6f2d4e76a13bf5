#include "nodes/formats/table/layout/unnamed_metadata.hpp"

#include <cmath>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {
namespace {

bool is_integer_valued(double number) { return number == std::rint(number); }

bool has_constant_first_row(TextTable& table) {
  const Cells& row = *table.peek_row(0);
  return is_integer_valued(table.peek_number(0, 0)) &&
         std::ranges::count(row, row[0]) == std::ssize(row);
}

/// Whether the first row has only integers >= 100, each over 10 times the fractional values below.
bool starts_with_lengths(TextTable& table) {
  constexpr std::size_t row_count = 8;
  const Cells& first_row = *table.peek_row(0);
  for (std::size_t c = 0; c < first_row.size(); ++c) {
    if (first_row[c].empty()) continue;
    if (parse_integer(first_row[c]).value_or(0) < 100 || !table.peek_row(row_count)) return false;
    bool has_fractions = false;
    for (std::size_t r = 1; r <= row_count; ++r) {
      if (!(10 * std::abs(table.peek_number(r, c)) < table.peek_number(0, c))) return false;
      has_fractions |= !is_integer_valued(table.peek_number(r, c));
    }
    if (!has_fractions) return false;
  }
  return true;
}

}  // namespace

void skip_unnamed_metadata_rows(TextTable& table) {
  if (!table.peek_row(0)) return;
  if (infer_epoch_unit(table.peek_number(0, 0)) == 1 && has_constant_first_row(table) &&
      table.peek_row(2) && std::abs(table.peek_number(1, 0)) < 1e6) {
    table.get_metadata().start_time = {table.peek_number(0, 0), false, true};
    const SourceLocation location = table.drop_first_row();
    const double rate = table.peek_number(0, 0);
    if (!has_constant_first_row(table) || !is_valid_rate(rate))
      return emit_warning(location.format_prefix() +
                          "this line is read as the start time, and not as a row");
    table.get_metadata().rate = rate;
    emit_warning(
        fmt::format("{}this line is read as the sample rate, {} Hz, and the previous line as the "
                    "start time; if both are data rows, specify {}",
                    table.drop_first_row().format_prefix(), rate, Setting{"skip_lines", "0"}));
  } else if (table.has_preamble() && starts_with_lengths(table)) {
    emit_warning(table.drop_first_row().format_prefix() +
                 "this line is read as a title, and not as a row");
  }
}

}  // namespace avrflow
