#include "nodes/formats/io/text.hpp"

#include <fast_float/fast_float.h>

#include <charconv>

#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {
namespace {

bool is_space_or_tab(char c) { return c == ' ' || c == '\t'; }
bool is_control_character(unsigned char c) { return c < ' ' || c == 0x7f; }

/// Whether a spreadsheet would evaluate `text`, ignoring leading apostrophes.
bool is_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' ");
  return first != npos && std::string_view("=+-@\t").find(text[first]) != npos;
}

bool is_numeral(std::string_view text) {
  return parse_double(text.substr(std::min(text.find_first_not_of('\''), text.size()))).has_value();
}

/// Returns the index after the quote that closes the one at `open_index`.
std::size_t find_quoted_end(std::string_view line, std::size_t open_index) {
  std::size_t position = open_index;
  while (position < line.size() && line[position] == '"') {
    position = line.find('"', position + 1);
    if (position == npos) return open_index + 1;
    ++position;
  }
  return position;
}

}  // namespace

std::string convert_to_lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result)
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  return result;
}

std::string_view trim_whitespace(std::string_view text) {
  while (!text.empty() && is_space_or_tab(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space_or_tab(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view consume_word(std::string_view& text) {
  text = trim_whitespace(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim_whitespace(text.substr(word.size()));
  return word;
}

std::optional<double> consume_number(std::string_view& text, char decimal) {
  if (text.empty()) return std::nullopt;
  const bool has_plus_sign = text.size() > 1 && text[0] == '+' && text[1] != '-';
  double number = 0;
  const auto [end, error] = fast_float::from_chars_advanced(
      text.data() + has_plus_sign, text.data() + text.size(), number,
      fast_float::parse_options(fast_float::chars_format::general, decimal));
  if (error == std::errc::invalid_argument) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

std::optional<double> parse_double(std::string_view text, char decimal) {
  text = trim_whitespace(text);
  const auto number = consume_number(text, decimal);
  return text.empty() ? number : std::nullopt;
}

std::optional<Index> parse_integer(std::string_view text) {
  text = trim_whitespace(text);
  if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
  Index number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string quote_for_message(std::string_view bytes) {
  constexpr std::size_t max_bytes = 40;
  std::string text = convert_to_utf8(bytes.substr(0, max_bytes));
  std::ranges::replace_if(text, is_control_character, '?');
  return '"' + text + (bytes.size() > max_bytes ? "...\"" : "\"");
}

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  if (separator == ' ') line = trim_whitespace(line);
  for (std::size_t position = 0; position <= line.size(); ++position) {
    while (position < line.size() &&
           (line[position] == ' ' || (line[position] == '\t' && separator != '\t')))
      ++position;
    const std::size_t begin = position;
    position = find_quoted_end(line, position);
    while (position < line.size() && line[position] != separator &&
           (separator != ' ' || line[position] != '\t'))
      ++position;
    cells.push_back(trim_whitespace(line.substr(begin, position - begin)));
  }
}

bool ends_within_quotes(std::string_view line) {
  for (std::size_t position = line.find('"'); position != npos;
       position = line.find('"', position + 1)) {
    if (position > 0 && std::string_view(",;|\t").find(line[position - 1]) == npos) continue;
    for (position = line.find('"', position + 1);
         position != npos && line.substr(position, 2) == "\"\"";)
      position = line.find('"', position + 2);
    if (position == npos) return true;
  }
  return false;
}

std::string_view remove_enclosing_quotes(std::string_view cell) {
  const bool is_quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return is_quoted ? cell.substr(1, cell.size() - 2) : cell;
}

std::string replace_control_characters(std::string_view name) {
  std::string text = convert_to_utf8(name);
  std::ranges::replace_if(text, is_control_character, ' ');
  return text;
}

std::string format_unquoted_cell(std::string_view name) {
  const std::string text = replace_control_characters(name);
  return is_formula(text) ? '\'' + text : text;
}

std::string format_channel_cell(std::string_view name) {
  return is_numeral(name) && !is_formula(name)
             ? fmt::format("'{}", replace_control_characters(name))
             : format_csv_cell(name);
}

std::string format_csv_cell(std::string_view name) {
  std::string text = format_unquoted_cell(name);
  if (text.find_first_of(",;|\"") == npos && trim_whitespace(text) == text) return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string parse_text_cell(std::string_view cell) {
  const std::string_view inner = remove_enclosing_quotes(cell);
  std::string text;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    text += inner[i];
    if (inner.size() < cell.size() && inner.substr(i, 2) == "\"\"") ++i;
  }
  if (text.starts_with('\'') && (is_formula(text) || is_numeral(text))) text.erase(0, 1);
  return convert_to_utf8(text);
}

}  // namespace avrflow
