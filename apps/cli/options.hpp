// The options that several commands share.
#pragma once

#include "apps/cli/command.hpp"
#include "apps/cli/terminal.hpp"
#include "graphs/run/run.hpp"

namespace avrflow::cli {

/// --threads, --block and --profile, and the progress display.
class ExecutionOptions {
 public:
  Params params();
  /// On a terminal, the options report progress through `pass_count` passes over `recordings`.
  RunOptions create_run_options(std::span<Recording> recordings = {}, int pass_count = 1);
  /// Returns null if stderr is not a terminal.
  ProgressDisplay* get_progress_display();
  /// Clears the progress line, and prints the profile if --profile was given.
  void finish_run() const;

 private:
  RunOptions options_;
  bool is_profiling_ = false;
  Profile profile_;
  std::optional<ProgressDisplay> progress_display_;
};

/// Splits NAME=VALUE. `expectation` starts the error message.
std::pair<std::string, std::string> split_assignment(const std::string& assignment,
                                                     std::string_view expectation);

/// --set name=value
class Overrides {
 public:
  Param create_param(std::string doc);
  Value parse_settings() const;

 private:
  StringList assignments_;
};

/// --inputs, for a graph that is inspected without a recording.
Param create_channel_count_param(std::optional<int>& channel_count);

/// Empty `names` means stdin.
std::vector<Recording> open_recordings(std::span<const std::string> names,
                                       const RecordingOptions& options);

}  // namespace avrflow::cli
