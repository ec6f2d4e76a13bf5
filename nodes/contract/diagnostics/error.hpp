// Exception types and error message formatting.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "nodes/contract/index.hpp"

namespace avrflow {

/// A location in a file. `line` and `column` start at 1; 0 means unknown.
struct SourceLocation {
  std::string file;
  Index line = 0;
  Index column = 0;

  /// Returns "file:line:column: ", omitting the unknown parts.
  std::string format_prefix() const;
};

/// A setting that a message asks the user to change, by its parameter name, such as "time_unit".
struct Setting {
  std::string name;
  std::string value;  ///< The suggested value, if there is one.
};

/// Formats `setting` in the front end's syntax. The default is `name` or `name=value`.
std::string format_setting(const Setting& setting);
/// Installs a front end's syntax, such as command-line flags. Call it before any task.
void set_setting_formatter(std::string (*formatter)(const Setting&));

/// Invalid input, or a failure at run time.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, SourceLocation location = {},
                 std::vector<Setting> related_settings = {})
      : std::runtime_error(location.format_prefix() + message),
        place(std::move(location)),
        cause(message),
        settings(std::move(related_settings)) {}

  SourceLocation place;
  std::string cause;              ///< The message without the location prefix.
  std::vector<Setting> settings;  ///< The settings that the message names.
};

/// Invalid arguments or options.
class UsageError : public Error {
  using Error::Error;
};

/// Thrown on cancellation of a job that has no partial result.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

/// Formats the message, and keeps each `Setting` among `args` in `Error::settings`.
template <class ErrorType = Error, class... Args>
[[noreturn]] void fail(const SourceLocation& location, fmt::format_string<Args...> message,
                       Args&&... args) {
  std::vector<Setting> settings;
  [[maybe_unused]] const auto collect_setting = [&]<class T>([[maybe_unused]] const T& argument) {
    if constexpr (std::is_same_v<T, Setting>) settings.push_back(argument);
  };
  (collect_setting(args), ...);
  throw ErrorType(fmt::format(message, std::forward<Args>(args)...), location, std::move(settings));
}

template <class ErrorType = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  fail<ErrorType>(SourceLocation{}, message, std::forward<Args>(args)...);
}

/// Returns "a, b, c", truncated after 30 names.
std::string join_names(const std::vector<std::string>& names);

/// Returns `; did you mean "level"?`, or lists `choices` if none is similar to `unknown_name`.
std::string format_suggestion(std::string_view unknown_name,
                              const std::vector<std::string>& choices);

}  // namespace avrflow

template <>
struct fmt::formatter<avrflow::Setting> : fmt::formatter<fmt::string_view> {
  auto format(const avrflow::Setting& setting, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(avrflow::format_setting(setting), context);
  }
};
