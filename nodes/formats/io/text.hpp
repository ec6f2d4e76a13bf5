// Parsing and formatting of words, numbers and table cells.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "nodes/contract/index.hpp"
#include "nodes/formats/io/text_decoder.hpp"

namespace avrflow {

inline constexpr auto npos = std::string_view::npos;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::string convert_to_lowercase(std::string_view text);
std::string_view trim_whitespace(std::string_view text);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Removes `prefix` from `text`, and returns whether it was present.
inline bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes up to `max_count` leading digits from `text`, and returns their value, or -1 for none.
inline int consume_digits(std::string_view& text, int max_count) {
  int value = -1;
  for (; max_count > 0 && !text.empty() && is_digit(text[0]); --max_count, text.remove_prefix(1))
    value = 10 * std::max(value, 0) + (text[0] - '0');
  return value;
}

/// Removes the first word from `text`, and returns it.
std::string_view consume_word(std::string_view& text);

/// Removes the number that `text` starts with, and returns it.
std::optional<double> consume_number(std::string_view& text, char decimal = '.');
/// Parses all of `text` as a number, ignoring surrounding whitespace.
std::optional<double> parse_double(std::string_view text, char decimal = '.');
std::optional<Index> parse_integer(std::string_view text);

/// Quotes the first 40 bytes as valid UTF-8, with '?' for each control character.
std::string quote_for_message(std::string_view bytes);

/// The separator of a single-column table: no line contains it.
inline constexpr char no_separator = '\n';

/// Splits `line` at each separator outside quotes, and trims the cells. ' ' matches any run of
/// spaces and tabs. The cells keep their quotes.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);
/// Whether the last cell of `line` continues on the next line. A quote inside a cell, as in 5"
/// disk, does not start a quoted section.
bool ends_within_quotes(std::string_view line);
std::string_view remove_enclosing_quotes(std::string_view cell);

/// Replaces each tab, line terminator or other control character with a space.
std::string replace_control_characters(std::string_view name);
/// Formats `name` on one line, with a leading apostrophe if a spreadsheet would evaluate it.
std::string format_unquoted_cell(std::string_view name);
/// Like `format_unquoted_cell`, and adds quotes if CSV requires them.
std::string format_csv_cell(std::string_view name);
/// Like `format_csv_cell`, with an apostrophe before a number, so a header never parses as data.
std::string format_channel_cell(std::string_view name);
/// The inverse of the three functions above.
std::string parse_text_cell(std::string_view cell);

}  // namespace avrflow
