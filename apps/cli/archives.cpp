#include "apps/cli/archives.hpp"

#include <filesystem>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow::cli {

bool ArchiveArguments::is_directory_output(std::span<const std::string> paths,
                                           const std::string& output) const {
  if (output == "-") return false;
  std::error_code status_error;
  const auto status = std::filesystem::status(output, status_error);
  if (output.ends_with('/') || is_directory(status)) return true;
  return !exists(status) && !std::filesystem::path(output).has_extension() &&
         is_listing_required(paths);
}

bool ArchiveArguments::is_batch(std::span<const std::string> paths,
                                const std::string& output) const {
  return is_listing_required(paths) || (!paths.empty() && is_directory_output(paths, output)) ||
         (paths.size() > 1 && std::ranges::count(paths, "-") == 0);
}

std::vector<Recording> ArchiveArguments::open_recordings(
    std::span<const std::string> paths, const RecordingOptions& recording_options) const {
  if (!is_listing_required(paths)) {
    if (paths.empty())
      fail<UsageError>("no recordings: name files or directories, or give --manifest");
    return cli::open_recordings(paths, recording_options);
  }
  std::vector<Recording> recordings;
  for (const Archive::Entry& entry : list_archive(paths, recording_options).entries)
    recordings.emplace_back(entry.path, entry.options);
  return recordings;
}

Batch create_batch_with_progress(const Detector& detector, const Archive& archive,
                                 ExecutionOptions& execution) {
  RunOptions options = execution.create_run_options();
  options.on_samples = nullptr;
  Batch batch(detector, archive, options);
  if (ProgressDisplay* const status = execution.get_progress_display())
    batch.on_progress = [status, &archive](Index finished_count) {
      status->update_recording_progress(finished_count, std::ssize(archive.entries));
    };
  return batch;
}

void report_batch_result(const Batch& batch, const Archive& archive) {
  const std::size_t recording_count = archive.entries.size();
  if (batch.reused_count)
    fmt::print(stderr, "avrflow: {} of {} results were up to date\n", batch.reused_count,
               recording_count);
  if (!is_cancelled())
    throw_failures(batch.failures, fmt::format("{} of {} recordings failed", batch.failures.size(),
                                               recording_count));
}

void throw_failures(const std::vector<Failure>& failures, const std::string& heading) {
  std::string text = heading + ":";
  for (const Failure& failure : failures) text += "\n" + failure.error;
  if (!failures.empty()) throw Error(text);
}

}  // namespace avrflow::cli
