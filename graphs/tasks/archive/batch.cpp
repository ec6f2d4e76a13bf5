#include "graphs/tasks/archive/archive.hpp"

#include "graphs/run/thread_pool.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"
#include "graphs/spec/yaml.hpp"
#include "graphs/tasks/archive/digest.hpp"
#include "graphs/tasks/archive/merge.hpp"
#include "graphs/tasks/archive/result_directory.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/output_file.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {
namespace {

std::string compute_job_digest(const Detector& detector, const std::string& task) {
  return compute_digest(
      fmt::format("{}\n{}\n{}", get_version(), task, format_yaml(detector.get_spec()->root)));
}

/// Covers the options and every file of the signal. It hashes the contents, which can change while
/// size and modification time stay the same.
std::string compute_signal_fingerprint(const Archive::Entry& entry, Recording& recording) {
  std::string text = format_json(encode(entry.options)) + compute_file_digest(entry.path);
  if (recording.is_live())
    fail(SourceLocation{entry.path},
         "cannot write the result of a pipe to an output directory; expected a regular file");
  for (const std::string& path : list_referenced_files(entry.path, entry.options.file.format))
    text += compute_file_digest(path);
  for (const std::string& path : list_bids_sidecars(entry.path)) text += compute_file_digest(path);
  return text;
}

std::string compute_label_fingerprint(const Labels& labels) {
  std::string text = format_json(encode(labels.classes));
  for (const Event& event : labels.events)
    text += fmt::format("{}+{}:{},", event.sample, event.length, event.label);
  for (const Range range : labels.ignored) text += fmt::format("{}-{},", range.begin, range.end);
  return text;
}

/// Cancellation ends a recording early; throws so that the partial result is discarded.
template <class Result>
Result return_unless_cancelled(Result result) {
  throw_if_cancelled();
  return result;
}

}  // namespace

void Batch::process_recordings(const RecordingTask& process_entry, const ResultDirectory* results) {
  const CallScope call;
  const auto& entries = archive_.entries;
  const int entry_count = static_cast<int>(entries.size());
  const bool is_parallel =
      entry_count >= ThreadPool(options_.threads).get_thread_count() && !options_.profile;
  RunOptions options = options_;
  if (is_parallel) options.threads = 1;

  const auto try_process_entry = [&](const Archive::Entry& entry) -> Continuation {
    try {
      Recording recording(entry.path, entry.options);
      detector_.configure_recordings({&recording, 1});
      return process_entry(entry, recording, options);
    } catch (const std::exception& error) {
      if (is_cancelled()) return [] {};
      if (results) results->mark_stale(entry.name);
      const std::string cause = error.what();
      const Failure failure{entry.name,
                            cause.starts_with(entry.path) ? cause : entry.path + ": " + cause};
      return [this, failure] { failures.push_back(failure); };
    }
  };
  std::mutex progress_mutex;
  Index finished_count = 0;
  ThreadPool(is_parallel ? options_.threads : 1)
      .run_ordered_tasks(entry_count, [&](int i) -> Continuation {
        if (is_cancelled()) return [] {};
        Continuation continuation = try_process_entry(entries[i]);
        const std::scoped_lock lock(progress_mutex);
        if (on_progress) on_progress(++finished_count);
        return continuation;
      });
}

void Batch::detect(Writer& events) {
  // An empty shard still writes the header.
  if (archive_.entries.empty())
    events.begin_recording({.kind = Kind::events,
                            .names = detector_.classes(),
                            .has_intervals = detector_.has_intervals()},
                           "");
  process_recordings([&](const Archive::Entry& entry, Recording& recording,
                         const RunOptions& options) -> Continuation {
    Collected detections = return_unless_cancelled(detector_.detect(recording, options));
    detections.record = entry.name;
    return [&events, detections = std::move(detections)] { detections.write_stream_to(events); };
  });
}

void Batch::detect(const std::string& output_directory, const std::string& format,
                   bool absolute_time) {
  const ResultDirectory results(
      output_directory, ".found." + (format == "audacity" || format == "raven" ? "txt" : format));
  const std::string job_digest =
      compute_job_digest(detector_, format + (absolute_time ? " absolute_time" : ""));
  const auto process_entry = [&](const Archive::Entry& entry, Recording& recording,
                                 const RunOptions& options) -> Continuation {
    const bool is_reused = results.write_if_stale(
        entry.name, entry.path, job_digest + compute_signal_fingerprint(entry, recording),
        [&](const std::string& path) {
          const auto writer = open_writer(
              path, {.format = format, .is_result = true, .absolute_time = absolute_time});
          detector_.detect({&recording, 1}, *writer, options);
          return_unless_cancelled(writer.get())->commit_output();
        });
    return [this, is_reused] { reused_count += is_reused; };
  };
  process_recordings(process_entry, &results);
}

Score Batch::score(const RiskOptions& requested_risk, const std::string& output_directory) {
  const RiskOptions risk = detector_.complete_risk_options(requested_risk);
  std::optional<ResultDirectory> results;
  if (!output_directory.empty() && risk.curve_thresholds)
    fail<UsageError>("{} cannot be combined with an output directory, whose results have no curves",
                     Setting{"threshold_curve"});
  if (!output_directory.empty()) results.emplace(output_directory, score_file_suffix);
  const std::string job_digest =
      compute_job_digest(detector_, format_json(risk.encode_scorer_params()));
  Score total_score{risk.get_costs()};
  const auto process_entry = [&](const Archive::Entry& entry, Recording& recording,
                                 const RunOptions& options) -> Continuation {
    const auto score_recording = [&] {
      Score recording_score =
          return_unless_cancelled(avrflow::score(detector_, {&recording, 1}, risk, options));
      recording_score.recordings.at(0).first = entry.name;
      recording_score.part = {job_digest};
      return recording_score;
    };
    if (!results)
      return
          [&total_score, recording_score = score_recording()] { total_score += recording_score; };
    const std::string input_digest = job_digest + compute_signal_fingerprint(entry, recording) +
                                     compute_label_fingerprint(recording.get_labels());
    const bool is_reused =
        results->write_if_stale(entry.name, entry.path, input_digest, [&](const std::string& path) {
          OutputFile file(path);
          file.write_bytes(format_json(score_recording().build_summary()) + "\n");
          file.commit_output();
        });
    return [this, &total_score, is_reused,
            recording_score = read_score(results->get_result_path(entry.name))] {
      total_score += recording_score;
      reused_count += is_reused;
    };
  };
  process_recordings(process_entry, results ? &*results : nullptr);
  total_score.failures = failures;
  if (is_cancelled()) total_score.failures.push_back({"", "the run was interrupted"});
  total_score.sort_by_name();
  if (archive_.shard_count > 1)
    total_score.part = {job_digest, archive_.listing_digest, archive_.shard, archive_.shard_count};
  return total_score;
}

}  // namespace avrflow
