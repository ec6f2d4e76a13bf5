#include "nodes/formats/table/layout/cells.hpp"

#include <cctype>
#include <cmath>

#include "nodes/formats/io/text.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

constexpr std::string_view typographic_minus = "\u2212";

bool is_letter(unsigned char c) { return c >= 0x80 || std::isalpha(c); }

bool is_missing_token(std::string_view cell) {
  return cell.size() <= 4 &&
         is_one_of(convert_to_lowercase(cell), {"na", "n/a", "#n/a", "null", "none", "!", "?"});
}

bool is_spreadsheet_error(std::string_view text) {
  if (text.starts_with("#N/A")) return true;
  const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1);
  return text.starts_with('#') && end > 3 && end != npos && (text[end] == '!' || text[end] == '?');
}

}  // namespace

std::string_view strip_quotes(std::string_view cell) {
  cell = trim_whitespace(remove_enclosing_quotes(cell));
  const bool is_quoted = cell.size() >= 2 && cell.front() == '\'' && cell.back() == '\'';
  return is_quoted ? cell.substr(1, cell.size() - 2) : cell;
}

std::optional<double> parse_cell_number(std::string_view cell, char decimal) {
  cell = strip_quotes(cell);
  if (cell.ends_with(',')) return std::nullopt;
  const bool is_negative = consume_prefix(cell, typographic_minus) || consume_prefix(cell, "- ");
  if (!is_negative) consume_prefix(cell, "+ ");
  const auto number = parse_double(cell, decimal);
  return number && is_negative ? -*number : number;
}

CellType classify_cell(std::string_view cell) {
  if (strip_quotes(cell).empty()) return cell.empty() ? CellType::empty : CellType::missing_value;
  if (const auto number = parse_cell_number(cell, cell.find(',') == npos ? '.' : ','))
    return std::isfinite(*number) ? CellType::number : CellType::missing_value;
  if (is_missing_token(strip_quotes(cell))) return CellType::missing_value;
  return parse_timestamp(cell) ? CellType::timestamp : CellType::text;
}

std::optional<bool> parse_boolean(std::string_view cell) {
  const std::string word = cell.size() <= 7 ? convert_to_lowercase(strip_quotes(cell)) : "";
  return is_one_of(word, {"true", "false"}) ? std::optional(word == "true") : std::nullopt;
}

bool is_number_like(std::string_view cell) {
  cell = strip_quotes(cell);
  const bool is_full_width = cell.substr(0, 3) >= "\uFF10" && cell.substr(0, 3) <= "\uFF19";
  if (is_full_width || is_spreadsheet_error(cell)) return true;
  consume_prefix(cell, typographic_minus);
  const std::size_t first = cell.find_first_not_of("+-(.<>~$ ");
  return first != npos && is_digit(cell[first]);
}

bool has_thousands_pattern(std::string_view cell, char mark) {
  cell = strip_quotes(cell);
  consume_prefix(cell, "-");
  return !cell.starts_with('0') && consume_digits(cell, 3) > 0 &&
         consume_prefix(cell, {&mark, 1}) && cell.size() == 3 &&
         std::ranges::all_of(cell, is_digit);
}

bool is_comment(std::string_view line) {
  line = trim_whitespace(line);
  // In an Audacity track, a backslash starts the frequency range of the preceding label.
  return (line.starts_with('#') && !is_spreadsheet_error(line)) || line.starts_with('%') ||
         line.starts_with("//") || line.starts_with("```") || line.starts_with("\\\t") ||
         line == "\x1A";
}

std::size_t count_data_cells(std::span<const std::string_view> cells, std::size_t column_count) {
  std::size_t count = std::min(column_count, cells.size());
  while (count < cells.size() &&
         !(is_comment(cells[count]) && (column_count > 0 || cells[count].starts_with('#'))))
    ++count;
  while (count > column_count && cells[count - 1].empty()) --count;
  return count;
}

std::vector<std::string> split_name_words(std::string_view name) {
  std::vector<std::string> words;
  for (std::size_t end = 0; end < name.size();) {
    const std::size_t begin = end++;
    if (!is_letter(name[begin])) continue;
    // An upper-case letter starts a word, except in a short unit such as mV.
    const auto starts_word = [&](std::size_t index) {
      return std::isupper(static_cast<unsigned char>(name[index])) && index > begin + 2 &&
             std::islower(static_cast<unsigned char>(name[index - 1]));
    };
    while (end < name.size() && is_letter(name[end]) && !starts_word(end)) ++end;
    words.push_back(convert_to_lowercase(name.substr(begin, end - begin)));
  }
  return words;
}

bool has_word(const std::vector<std::string>& words,
              std::initializer_list<std::string_view> candidates) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return is_one_of(word, candidates); });
}

std::string_view get_bracketed_suffix(std::string_view name) {
  if (!name.ends_with(')') && !name.ends_with(']')) return {};
  const std::size_t open = name.rfind(name.back() == ')' ? '(' : '[');
  return open == npos ? "" : trim_whitespace(name.substr(open + 1, name.size() - open - 2));
}

std::optional<double> parse_time_unit(std::string_view unit) {
  std::string word = convert_to_lowercase(unit);
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  if (is_one_of(word, {"s", "sec", "second"})) return 1;
  if (is_one_of(word, {"ms", "msec", "milli", "millisec", "millisecond"})) return 1e-3;
  if (is_one_of(word, {"us", "\u00b5s", "\u03bcs", "\uFFFDs", "usec", "micro", "microsecond"}))
    return 1e-6;
  if (is_one_of(word, {"ns", "nsec", "nano", "nanosecond"})) return 1e-9;
  if (word == "ps") return 1e-12;
  if (is_one_of(word, {"min", "minute"})) return 60;
  if (is_one_of(word, {"h", "hour"})) return 3600;
  if (word == "day") return 86400;
  return std::nullopt;
}

std::optional<double> infer_time_unit(std::string_view name) {
  if (const std::string_view unit = get_bracketed_suffix(name);
      !unit.empty() && parse_time_unit(unit))
    return parse_time_unit(unit);
  const auto words = split_name_words(name);
  if (words.empty()) return std::nullopt;
  const auto last = parse_time_unit(words.back());
  return last || words[0].size() < 3 ? last : parse_time_unit(words[0]);
}

std::optional<double> infer_epoch_unit(double time) {
  for (const double unit : {1.0, 1e-3, 1e-6, 1e-9})
    if (time * unit > 9e8 && time * unit < 4e9) return unit;
  return std::nullopt;
}

bool is_label_name(std::string_view name) {
  return is_one_of(convert_to_lowercase(name), {"label", "labels", "truth", "event", "events"});
}

bool is_time_name(std::string_view name) {
  auto words = split_name_words(name);
  if (has_word(words, {"timestamp", "timestamps", "stamp", "datetime"})) return true;
  if (words.size() == 1 && is_one_of(words[0], {"second", "seconds", "milliseconds", "millis"}))
    return true;
  std::erase_if(words, [](auto& word) { return parse_time_unit(word) || word == "in"; });
  std::string stem;
  for (const std::string& word : words) stem += word;
  return is_one_of(stem, {"time", "times", "date", "datetime", "elapsed", "elapsedtime", "xvalue",
                          "zeit", "tiempo", "tijd"});
}

}  // namespace avrflow
