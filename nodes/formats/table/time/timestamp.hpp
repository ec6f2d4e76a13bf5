// Dates, times of day and durations in text.
#pragma once

#include <string>

#include "nodes/contract/timeline.hpp"

namespace avrflow {

/// Both interpretations of a date such as 01/02/2024, in days since 1970. NaN if invalid.
struct DateInterpretations {
  double day_first = 0;
  double month_first = 0;
};

struct Timestamp {
  double seconds = 0;  ///< Includes the date, unless `interpretations` is set.
  std::optional<DateInterpretations> interpretations;
  double period = seconds_per_day;  ///< A time without a date wraps after this many seconds.
  bool is_utc = false;
};

/// A date without a time is accepted only if it starts with the year.
std::optional<Timestamp> parse_timestamp(std::string_view cell);

/// ISO 8601, in milliseconds or else microseconds, with a Z if `is_utc`.
std::string format_timestamp(double seconds, bool is_utc);

/// Parses the timestamps of one file, whose dates all have the same order of day and month.
class TimestampParser {
 public:
  /// `date_order` is "day_first", "month_first", or empty to infer it.
  explicit TimestampParser(const std::string& date_order = "");

  /// Returns seconds, since 1970 if there is a date. The date may be in `date_cell`, or have no
  /// time. Returns nullopt for an invalid timestamp, or if `needs_date_order` becomes true.
  std::optional<double> parse_seconds(std::string_view cell, std::string_view date_cell = {});

  bool needs_date_order() const { return needs_date_order_; }
  /// Whether the first date had two valid interpretations. It is then parsed day first, and later
  /// dates keep their correct offset from it.
  bool is_first_date_ambiguous() const { return is_first_date_ambiguous_; }

 private:
  /// A timestamp's text before and after the digits of its fraction, and its value without them.
  struct TimestampCache {
    std::string prefix;
    std::string suffix;
    std::string date_cell;
    std::optional<double> seconds;
  };

  std::optional<double> parse_seconds_uncached(std::string_view cell, std::string_view date_cell);
  std::optional<double> resolve_date(DateInterpretations date, double time_of_day);

  TimestampCache cache_;
  double DateInterpretations::*order_ = nullptr;
  std::optional<DateInterpretations> first_date_;
  double first_day_ = 0;
  double first_time_of_day_ = 0;
  bool is_first_date_ambiguous_ = false;
  bool needs_date_order_ = false;
};

}  // namespace avrflow
