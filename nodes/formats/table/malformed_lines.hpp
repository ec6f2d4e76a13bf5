// Counts the malformed lines of a live stream, which cause a warning instead of an error.
#pragma once

#include "nodes/formats/table/layout/text_table.hpp"

namespace avrflow {

class MalformedLineCounter {
 public:
  /// Counts a line that is skipped because of `error`. The first 5 are reported immediately.
  void add_line(const Error& error);
  /// The number of samples that the malformed `line` replaces, for a table without a time column: 1
  /// for a corrupt row or a lead-off marker, 0 for a log message or a header.
  Index count_samples(const TextTable& table, std::string_view line);
  void report_total(const SourceLocation& file) const;

 private:
  Index line_count_ = 0;
  std::string last_text_;
  Index last_line_number_ = 0;
  Index repeat_count_ = 0;  ///< Consecutive repeats of `last_text_`.
};

}  // namespace avrflow
