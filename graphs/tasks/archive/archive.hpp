// A set of uniquely named recordings from directories and manifests, divided into shards.
#pragma once

#include "graphs/tasks/detect/detect.hpp"
#include "graphs/tasks/score/score.hpp"
#include "nodes/formats/recording/recording.hpp"

namespace avrflow {

struct ArchiveOptions {
  std::vector<Path> manifest;
  std::vector<std::string> include;
  std::string shard;

  Params params();
};

struct Archive {
  struct Entry {
    std::string name;  ///< A relative path without "..", usable as a result file name.
    std::string path;
    RecordingOptions options;
  };

  /// `paths` are recordings or directories. The entry order is the same on every machine.
  Archive(std::span<const std::string> paths, const ArchiveOptions& options,
          const RecordingOptions& recording_options = {});
  explicit Archive(std::vector<Entry> all_entries) : entries(std::move(all_entries)) {}

  std::vector<Entry> entries;  ///< The entries of this shard.
  int shard = 0;
  int shard_count = 1;
  std::string
      listing_digest;  ///< A digest of the names in all shards and of the recording options.
};

/// Whether `paths` has a directory, or `options` has a manifest, include pattern or shard.
bool needs_listing(std::span<const std::string> paths, const ArchiveOptions& options);

class ResultDirectory;

class Batch {
 public:
  /// `detector` and `archive` must outlive the batch.
  Batch(const Detector& detector, const Archive& archive, RunOptions options = {})
      : detector_(detector), archive_(archive), options_(std::move(options)) {}

  /// Writes all events to one stream, in archive order. A failed recording contributes no events.
  void detect(Writer& events);
  /// Writes NAME.found.csv, or another `format`, for each recording. Reuses up-to-date results.
  void detect(const std::string& output_directory, const std::string& format = "csv",
              bool absolute_time = false);
  /// If `output_directory` is set, writes or reuses NAME.score.json for each recording.
  Score score(const RiskOptions& risk = {}, const std::string& output_directory = "");

  std::function<void(Index finished_count)> on_progress;  ///< Calls are serialized, on any thread.

  std::vector<Failure> failures;  ///< In the archive's order.
  Index reused_count = 0;

 private:
  /// The part of a recording's task that runs in archive order, after those of earlier recordings.
  using Continuation = std::function<void()>;
  using RecordingTask =
      std::function<Continuation(const Archive::Entry&, Recording&, const RunOptions&)>;

  void process_recordings(const RecordingTask& process_entry,
                          const ResultDirectory* results = nullptr);

  const Detector& detector_;
  const Archive& archive_;
  RunOptions options_;
};

}  // namespace avrflow
