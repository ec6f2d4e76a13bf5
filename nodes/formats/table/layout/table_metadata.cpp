#include "nodes/formats/table/layout/table_metadata.hpp"

#include <cctype>
#include <cmath>

#include "nodes/formats/io/text.hpp"
#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {
namespace {

constexpr std::string_view punctuation = " \t:=,;|\"'";

void skip_characters(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// Returns the text after the prefix `key`. Ignores case, and ' ', '_' or '-' between letters.
std::optional<std::string_view> match_key(std::string_view text, std::string_view key) {
  for (std::size_t i = 0; i < key.size(); ++i) {
    if (i > 0 && !text.empty() && (text[0] == ' ' || text[0] == '_' || text[0] == '-'))
      text.remove_prefix(1);
    if (text.empty() || (text[0] | ' ') != key[i]) return std::nullopt;
    text.remove_prefix(1);
  }
  return text;
}

std::optional<double> parse_frequency_unit(std::string_view unit) {
  std::string word = convert_to_lowercase(unit);
  if (word.size() > 1 && word.ends_with('.')) word.pop_back();
  const auto is_hertz_unit = [](std::string_view remaining_text) {
    return is_one_of(remaining_text, {"hz", "hertz", "hercios", "sa/s", "s/s", "sps", "samples/s",
                                      "samples/sec", "/s", "1/s", "samples", "samples/second"});
  };
  if (is_hertz_unit(word)) return 1;
  const std::size_t prefix = std::string_view("kmg").find(word[0]);
  if (prefix == npos || !is_hertz_unit(word.substr(1))) return std::nullopt;
  return std::pow(1e3, static_cast<double>(prefix + 1));
}

/// Parses the rate from the `text` after a key: " (Hz): 250", ",4e-11" or " = 2 ms".
std::optional<double> parse_rate_value(std::string_view text, bool is_interval, char separator,
                                       char decimal) {
  text = text.substr(0, 100);
  const auto consume_unit = [&] {
    skip_characters(text, " _([");
    const std::string_view unit = text.substr(0, text.find_first_of(" \t:=,;|\"')]}"));
    if (is_number_like(unit) && unit != "1/s") return std::string_view();
    text.remove_prefix(unit.size());
    skip_characters(text, ")]");
    return unit;
  };
  std::string_view unit = consume_unit();
  if (unit == "in") unit = consume_unit();
  skip_characters(text, punctuation);

  std::string digits(text.substr(0, text.find_first_not_of("0123456789.,eE+-")));
  const std::string_view remaining_text = text.substr(digits.size());
  const bool has_inner_comma = std::ranges::count(digits, ',') == 1 && !digits.ends_with(',') &&
                               digits.find('.') == npos &&
                               (separator != ',' || !remaining_text.empty());
  if (!has_inner_comma) digits.resize(std::min(digits.find(','), digits.size()));
  text.remove_prefix(digits.size());
  if (decimal != ',' && has_thousands_pattern(digits, ',')) std::erase(digits, ',');
  std::ranges::replace(digits, ',', '.');
  const auto number = parse_double(digits);
  if (!number) return std::nullopt;

  const auto parse_unit = is_interval ? parse_time_unit : parse_frequency_unit;
  if (unit.empty()) unit = consume_unit();
  if (unit.empty()) {  // The unit may be in the next cell.
    skip_characters(text, punctuation);
    if (const std::string_view next = consume_unit(); !next.empty() && parse_unit(next))
      unit = next;
  }
  const auto scale = unit.empty() ? 1 : parse_unit(unit);
  if (!scale) return std::nullopt;
  const double rate = is_interval ? 1 / (*number * *scale) : *number * *scale;
  return is_valid_rate(rate) ? std::optional(round_to_fewest_digits(rate, 1e-12)) : std::nullopt;
}

struct RateKey {
  std::string_view remaining_text;
  bool is_interval;
};

/// Generic keys such as "rate" match only at the start of a line, to exclude "heart rate".
std::optional<RateKey> match_rate_key(std::string_view text, bool starts_line) {
  for (const char* const key :
       {"samplerate", "samplingrate", "samplingfrequency", "samplingfreq", "samplefrequency",
        "scanrate", "updaterate", "acquisitionrate", "measurementfrequency", "abtastrate",
        "messrate", "abtastfrequenz", "chantillonnage", "muestreo", "campionamento", "amostragem",
        "samplefrequentie", "bemonsteringsfrequentie", "samplingsfrekvens"})
    if (const auto remaining_text = match_key(text, key)) return RateKey{*remaining_text, false};
  for (const char* const key : {"sampleinterval", "samplinginterval", "sampleperiod",
                                "samplingperiod", "deltax", "xincrement", "xinc", "hresolution"})
    if (const auto remaining_text = match_key(text, key)) return RateKey{*remaining_text, true};
  if (!starts_line) return std::nullopt;
  for (const char* const key : {"rate", "fs", "srate", "sfreq"})
    if (const auto remaining_text = match_key(text, key)) return RateKey{*remaining_text, false};
  for (const char* const key :
       {"interval", "increment", "dt", "deltat", "timestep", "timeinterval", "timeincrement"})
    if (const auto remaining_text = match_key(text, key)) return RateKey{*remaining_text, true};
  return std::nullopt;
}

/// A value in "hertz", spelled out, is the rate, whatever the key's language. Filters use "Hz".
std::optional<double> find_hertz_rate(std::string_view line, char separator, char decimal) {
  const std::size_t key_end = line.find_first_of(",;:=\t");
  if (key_end == npos || !has_word(split_name_words(line.substr(key_end)), {"hertz", "hercios"}) ||
      convert_to_lowercase(line).find("filt") != npos)
    return std::nullopt;
  return parse_rate_value(line.substr(key_end), false, separator, decimal);
}

/// Parses a rate whose unit identifies it without a key: "2 msec/sample" or "200 sps".
std::optional<double> parse_rate_with_unit(std::string_view text, char decimal) {
  const auto number = consume_number(text, decimal);
  skip_characters(text, " ");
  const std::string unit = convert_to_lowercase(text.substr(0, text.find_first_of(punctuation)));
  if (!number || !is_valid_rate(*number)) return std::nullopt;
  if (is_one_of(unit, {"sps", "samples/s", "samples/sec", "samples/second"})) return number;
  const auto scale =
      unit.ends_with("/sample") ? parse_time_unit(unit.substr(0, unit.find('/'))) : std::nullopt;
  return scale ? std::optional(round_to_fewest_digits(1 / (*number * *scale), 1e-12))
               : std::nullopt;
}

/// Localised exports put a no-break space between a number and its unit.
std::string replace_no_break_spaces(std::string text) {
  for (const std::string_view space : {"\u00a0", "\u202f"})
    for (std::size_t position = 0; (position = text.find(space, position)) != npos;)
      text.replace(position, space.size(), 1, ' ');
  return text;
}

std::vector<std::string> split_unquoted(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  split_cells(line, separator, cells);
  std::vector<std::string> texts(cells.size());
  std::ranges::transform(cells, texts.begin(),
                         [](auto cell) { return std::string(strip_quotes(cell)); });
  return texts;
}

}  // namespace

std::string TableMetadata::get_sensor(const std::string& column_name) const {
  const std::size_t index = std::ranges::find(labels, column_name) - labels.begin();
  return index < labels.size() && index < sensors.size() ? sensors[index] : "";
}

bool TableMetadata::parse_line(std::string_view text, char separator, char decimal) {
  const std::string plain_text = replace_no_break_spaces(std::string(text));
  std::string_view line = plain_text;
  if (std::string_view item = line; item.starts_with(' ') || item.starts_with("- ")) {
    skip_characters(item, " -");
    if (consume_prefix(item, "name:"))
      listed_names.emplace_back(strip_quotes(trim_whitespace(item)));
    if (consume_prefix(item, "unit:"))
      listed_units.emplace_back(strip_quotes(trim_whitespace(item)));
  }
  skip_characters(line, "#%/; \t");
  const auto cells =
      split_unquoted(line, separator == no_separator || separator == ' ' ? ',' : separator);
  if (const auto key = split_name_words(cells[0]);
      cells.size() > 1 && has_word(key, {"unit", "units", "einheit", "unit\u00e9", "unidad",
                                         "unit\u00e0", "unidade", "eenheid", "enhet"})) {
    if (has_word(key, {"horizontal", "time", "x"}))
      time_unit = parse_time_unit(cells[1]);
    else if (units.empty())
      units = cells;
  }
  for (const auto& [key, texts] :
       {std::pair{"\"column", &columns}, {"\"label\"", &labels}, {"\"sensor\"", &sensors}})
    if (const std::size_t list_begin = line.find('[', line.find(key)); list_begin != npos)
      *texts = split_unquoted(
          line.substr(list_begin + 1, line.find(']', list_begin) - list_begin - 1), ',');

  skip_characters(line, "\"'");
  for (std::size_t position = 0; position < line.size(); ++position) {
    if (position > 0 && std::isalpha(static_cast<unsigned char>(line[position - 1]))) continue;
    const auto key = match_rate_key(line.substr(position), position == 0);
    auto declared_rate =
        key ? parse_rate_value(key->remaining_text, key->is_interval, separator, decimal)
            : std::nullopt;
    if (!key && position == 0) declared_rate = parse_rate_with_unit(line, decimal);
    if (!key && position == 0 && !declared_rate)
      declared_rate = find_hertz_rate(line, separator, decimal);
    if (!declared_rate) continue;
    if (rate) return true;
    rate = declared_rate;
    // Per-column rates have the same unit as the first.
    const auto first_value =
        key && cells.size() > 2 ? parse_cell_number(cells[1], decimal) : std::nullopt;
    for (std::size_t c = 0; first_value && c < cells.size(); ++c) {
      const double ratio = parse_cell_number(cells[c], decimal).value_or(0) / *first_value;
      const double column_rate = key->is_interval ? *rate / ratio : *rate * ratio;
      rates.push_back(is_valid_rate(column_rate) ? column_rate : 0);
    }
    return true;
  }
  return false;
}

}  // namespace avrflow
