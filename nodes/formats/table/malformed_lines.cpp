#include "nodes/formats/table/malformed_lines.hpp"

#include <bit>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {

void MalformedLineCounter::add_line(const Error& error) {
  constexpr Index max_reported_count = 5;
  if (++line_count_ <= max_reported_count)
    emit_warning(fmt::format("{}; the line is skipped", error.what()));
  else if (line_count_ >= 64 && std::has_single_bit(static_cast<std::uint64_t>(line_count_)))
    emit_warning(fmt::format("{}{} malformed lines have been skipped so far",
                             error.place.format_prefix(), line_count_));
}

Index MalformedLineCounter::count_samples(const TextTable& table, std::string_view line) {
  line = trim_whitespace(line);
  const Index line_number = table.get_cell_location(0).line;
  repeat_count_ =
      line_number == last_line_number_ + 1 && line == last_text_ ? repeat_count_ + 1 : 0;
  last_line_number_ = line_number;
  last_text_ = line;
  Cells cells;
  split_cells(line, table.get_separator(), cells);
  if (cells[0] == table.get_column_name(0) && !cells[0].empty()) return 0;
  const bool is_message = !is_number_like(line) && line.find(' ') != std::string_view::npos &&
                          (cells.size() == 1 || table.get_separator() == ' ' ||
                           std::ranges::none_of(cells, is_number_like));
  // A message repeated on consecutive lines is a lead-off marker. Its first line counts too.
  return !is_message ? 1 : repeat_count_ == 1 ? 2 : std::min<Index>(repeat_count_, 1);
}

void MalformedLineCounter::report_total(const SourceLocation& file) const {
  if (line_count_ > 0)
    emit_warning(fmt::format("{}{} malformed line{} skipped", file.format_prefix(), line_count_,
                             line_count_ == 1 ? " was" : "s were"));
}

}  // namespace avrflow
