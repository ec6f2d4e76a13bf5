#include "nodes/formats/table/time/timestamp.hpp"

#include <chrono>
#include <cmath>

#include "nodes/formats/io/text.hpp"
#include "nodes/formats/table/layout/cells.hpp"

namespace avrflow {
namespace {

double count_days(int year, int month, int day) {
  const auto date = std::chrono::year(year) / month / day;
  if (year < 0 || month < 0 || day < 0 || !date.ok()) return NAN;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Removes an English month's name or abbreviation, and returns its number, or -1 for none.
int consume_month_name(std::string_view& text) {
  constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec ";
  const std::size_t index =
      text.size() < 3 ? npos : months.find(convert_to_lowercase(text.substr(0, 3)) + ' ');
  if (index == npos || index % 4 != 0) return -1;
  while (!text.empty() && std::isalpha(static_cast<unsigned char>(text[0]))) text.remove_prefix(1);
  return static_cast<int>(index / 4) + 1;
}

/// Removes a date such as 2024-01-31, 31.01.24, 1/31/2024 or 31-Jan-2024, or the "2 days" of a
/// duration, and returns its midnight.
std::optional<Timestamp> consume_date(std::string_view& text) {
  std::string_view remaining_text = text;
  const int sign = consume_prefix(remaining_text, "-") ? -1 : 1;
  const int first_field = consume_digits(remaining_text, 5);
  const std::size_t first_size = text.size() - remaining_text.size();
  if (first_field >= 0 &&
      (consume_prefix(remaining_text, " days") || consume_prefix(remaining_text, " day"))) {
    consume_prefix(remaining_text, ",");
    text = remaining_text;
    return Timestamp{sign * first_field * seconds_per_day};
  }
  const std::string_view separator = remaining_text.substr(0, 1);
  if (sign < 0 || first_field < 0 || !is_one_of(separator, {"-", "/", ".", " "}))
    return std::nullopt;
  remaining_text.remove_prefix(1);
  const int named_month = remaining_text.empty() || is_digit(remaining_text[0])
                              ? -1
                              : consume_month_name(remaining_text);
  const int second_field = named_month > 0    ? named_month
                           : separator == " " ? -1
                                              : consume_digits(remaining_text, 2);
  if (second_field < 0 || !consume_prefix(remaining_text, separator)) return std::nullopt;
  const int third_field = consume_digits(remaining_text, first_size == 4 ? 2 : 4);
  Timestamp date;
  if (first_size == 4) {
    date.seconds = count_days(first_field, second_field, third_field) * seconds_per_day;
  } else {
    const int year = third_field < 0 || third_field >= 100
                         ? third_field
                         : third_field + (third_field < 70 ? 2000 : 1900);
    const double month_first = count_days(year, first_field, second_field);
    const double day_first = count_days(year, second_field, first_field);
    // No locale puts the month first in a dot-separated date.
    const bool is_day_first = named_month > 0 || (separator == "." && !std::isnan(day_first));
    date.interpretations = {day_first, is_day_first ? NAN : month_first};
    if (std::isnan(day_first) && std::isnan(date.interpretations->month_first)) return std::nullopt;
  }
  if (std::isnan(date.seconds)) return std::nullopt;
  text = remaining_text;
  return date;
}

/// Removes the digits that follow a decimal mark, and returns their value.
double consume_fraction(std::string_view& text) {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
    if (denominator > 1'000'000'000'000) continue;
    numerator = 10 * numerator + (text[0] - '0');
    denominator *= 10;
  }
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

/// Parses all of `text`, e.g. "1:02.5", "12:00:53,329", "1:02:03 PM" or "10:00:00+01:00".
std::optional<Timestamp> parse_clock_time(std::string_view text, bool has_date) {
  Timestamp time{static_cast<double>(consume_digits(text, 4))};
  if (time.seconds < 0) return std::nullopt;
  int field_count = 1;
  for (; field_count < 3 && consume_prefix(text, ":"); ++field_count) {
    const int field = consume_digits(text, 2);
    if (field < 0 || field > 60) return std::nullopt;
    time.seconds = 60 * time.seconds + field;
  }
  if (field_count == 1) return std::nullopt;
  if (field_count == 2 && has_date) time.seconds *= 60;
  if (field_count == 2 && !has_date) time.period = 3600;
  if (consume_prefix(text, ".") || consume_prefix(text, ",") || consume_prefix(text, ":"))
    time.seconds += consume_fraction(text);
  text = trim_whitespace(text);
  if (text.empty()) return time;
  if (const std::string meridiem = convert_to_lowercase(text); meridiem == "am" || meridiem == "pm")
    return Timestamp{std::fmod(time.seconds, 43200) + (meridiem == "pm" ? 43200 : 0)};
  time.is_utc = true;
  if (is_one_of(text, {"Z", "UTC", "GMT"})) return time;
  const int sign = text[0] == '-' ? -1 : 1;
  if (!consume_prefix(text, "+") && !consume_prefix(text, "-")) return std::nullopt;
  const int hours = consume_digits(text, 2);
  consume_prefix(text, ":");
  const int minutes = std::max(0, consume_digits(text, 2));
  if (hours < 0 || !text.empty()) return std::nullopt;
  time.seconds -= sign * (3600 * hours + 60 * minutes);
  return time;
}

std::optional<Timestamp> add_clock_time(Timestamp date, std::string_view text) {
  const auto time = parse_clock_time(trim_whitespace(text), true);
  if (!time) return std::nullopt;
  return Timestamp{date.seconds + time->seconds, date.interpretations, date.period, time->is_utc};
}

std::optional<Timestamp> parse_date(std::string_view cell) {
  cell = strip_quotes(cell);
  const auto date = consume_date(cell);
  return cell.empty() ? date : std::nullopt;
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view cell) {
  cell = strip_quotes(cell);
  if (cell.starts_with('[') && cell.ends_with(']')) cell = cell.substr(1, cell.size() - 2);
  if (cell.ends_with(" sec")) {
    const auto seconds = parse_double(cell.substr(0, cell.size() - 4));
    return seconds ? std::optional(Timestamp{*seconds}) : std::nullopt;
  }
  const auto date = consume_date(cell);
  if (!date) return parse_clock_time(cell, false);
  if (cell.empty()) return date->interpretations ? std::nullopt : date;
  if (!consume_prefix(cell, "T") && !consume_prefix(cell, " +") && !consume_prefix(cell, " ") &&
      !consume_prefix(cell, "_"))
    return std::nullopt;
  return add_clock_time(*date, cell);
}

std::string format_timestamp(double seconds, bool is_utc) {
  using namespace std::chrono;
  const sys_time<microseconds> time{
      microseconds(std::llround(std::clamp(seconds, -1e11, 1e11) * 1e6))};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  // Filling in a template is several times faster than formatting.
  std::string text = "0000-00-00T00:00:00.000000Z";
  const auto write_digits = [&](std::size_t end, auto number) {
    for (; number > 0; number /= 10) text[--end] = static_cast<char>('0' + number % 10);
  };
  write_digits(4, static_cast<int>(date.year()));
  write_digits(7, static_cast<unsigned>(date.month()));
  write_digits(10, static_cast<unsigned>(date.day()));
  write_digits(13, clock.hours().count());
  write_digits(16, clock.minutes().count());
  write_digits(19, clock.seconds().count());
  write_digits(26, clock.subseconds().count());
  text.resize(clock.subseconds().count() % 1000 ? 26 : 23);
  if (is_utc) text += 'Z';
  return text;
}

TimestampParser::TimestampParser(const std::string& date_order) {
  std::string name = convert_to_lowercase(date_order);
  std::ranges::replace(name, '-', '_');
  if (is_one_of(name, {"day_first", "dmy"}))
    order_ = &DateInterpretations::day_first;
  else if (is_one_of(name, {"month_first", "mdy"}))
    order_ = &DateInterpretations::month_first;
  else if (!name.empty())
    fail<UsageError>("{} must be day_first or month_first, not {}", Setting{"date_order"},
                     quote_for_message(date_order));
}

std::optional<double> TimestampParser::parse_seconds(std::string_view cell,
                                                     std::string_view date_cell) {
  needs_date_order_ = false;
  const std::size_t point_index = cell.rfind('.');
  if (point_index == npos || point_index < 3 || cell[point_index - 3] != ':')
    return parse_seconds_uncached(cell, date_cell);
  // Consecutive rows mostly differ in the fraction of a second alone.
  const std::string_view prefix = cell.substr(0, point_index + 1);
  std::string_view suffix = cell.substr(point_index + 1);
  const double fraction = consume_fraction(suffix);
  auto& cache = cache_;
  if (!cache.seconds || cache.prefix != prefix || cache.suffix != suffix ||
      cache.date_cell != date_cell)
    cache = {std::string(prefix), std::string(suffix), std::string(date_cell),
             parse_seconds_uncached(std::string(prefix).append(suffix), date_cell)};
  return cache.seconds ? std::optional(*cache.seconds + fraction) : std::nullopt;
}

std::optional<double> TimestampParser::parse_seconds_uncached(std::string_view cell,
                                                              std::string_view date_cell) {
  auto timestamp = date_cell.empty() ? parse_timestamp(cell) : parse_date(date_cell);
  if (!date_cell.empty() && timestamp) timestamp = add_clock_time(*timestamp, strip_quotes(cell));
  if (date_cell.empty() && !timestamp) timestamp = parse_date(cell);
  if (!timestamp) return std::nullopt;
  const auto day = timestamp->interpretations
                       ? resolve_date(*timestamp->interpretations, timestamp->seconds)
                       : 0;
  return day ? std::optional(*day * seconds_per_day + timestamp->seconds) : std::nullopt;
}

std::optional<double> TimestampParser::resolve_date(DateInterpretations date, double time_of_day) {
  if (!order_ && std::isnan(date.month_first)) order_ = &DateInterpretations::day_first;
  if (!order_ && std::isnan(date.day_first)) order_ = &DateInterpretations::month_first;
  if (order_ && std::isnan(date.*order_)) return std::nullopt;
  if (!first_date_) {
    first_date_ = date;
    first_day_ = order_ ? date.*order_ : date.day_first;
    first_time_of_day_ = time_of_day;
    is_first_date_ambiguous_ = !order_ && date.day_first != date.month_first;
  }
  const DateInterpretations distance{date.day_first - first_date_->day_first,
                                     date.month_first - first_date_->month_first};
  // At midnight the date advances by one day in the correct order, and by one month in the other.
  if (!order_ && time_of_day != first_time_of_day_) {
    if (distance.day_first == 1) order_ = &DateInterpretations::day_first;
    if (distance.month_first == 1) order_ = &DateInterpretations::month_first;
  }
  needs_date_order_ = !order_ && distance.day_first != distance.month_first;
  if (needs_date_order_) return std::nullopt;
  return first_day_ + (order_ ? distance.*order_ : distance.day_first);
}

}  // namespace avrflow
