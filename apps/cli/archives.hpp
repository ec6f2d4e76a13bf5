// Batch processing of recordings, from directories and manifests.
#pragma once

#include "apps/cli/options.hpp"
#include "graphs/tasks/archive/archive.hpp"

namespace avrflow::cli {

class ArchiveArguments {
 public:
  Params params() { return options_.params(); }

  bool is_listing_required(std::span<const std::string> paths) const {
    return needs_listing(paths, options_);
  }
  /// Whether `output` is a directory, which receives one result file per recording.
  bool is_directory_output(std::span<const std::string> paths, const std::string& output) const;
  /// Whether `paths` run as a batch rather than as one stream.
  bool is_batch(std::span<const std::string> paths, const std::string& output) const;
  Archive list_archive(std::span<const std::string> paths,
                       const RecordingOptions& recording_options) const {
    return {paths, options_, recording_options};
  }

  /// For a command that reads all recordings in one job.
  std::vector<Recording> open_recordings(std::span<const std::string> paths,
                                         const RecordingOptions& recording_options) const;

 private:
  ArchiveOptions options_;
};

/// The batch shows the count of finished recordings if stderr is a terminal.
Batch create_batch_with_progress(const Detector& detector, const Archive& archive,
                                 ExecutionOptions& execution);

/// Prints the count of reused results. Throws an Error that lists the failures, if any.
void report_batch_result(const Batch& batch, const Archive& archive);
void throw_failures(const std::vector<Failure>& failures, const std::string& heading);

}  // namespace avrflow::cli
