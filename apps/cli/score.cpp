#include <utility>

#include "apps/cli/archives.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "apps/cli/score_table.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/archive/merge.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow::cli {
namespace {

class ScoreCommand : public Command {
 public:
  Params get_options() override {
    return risk_.params() +
           Params{
               param("found", detections_path_,
                     "Score these events without a model: against --labels, or against the labels "
                     "of the recordings. A table, or a directory from detect -o."),
               param("classes", is_per_class_, "With --found, score each event class separately."),
               param("intervals", has_intervals_,
                     "With --found, score intervals instead of their starts."),
               param("every", interval_, "Write the running counts at this interval, as CSV.")
                   .at_least(1),
               param("window", window_,
                     "Make the running counts cover only this much of the latest signal.")
                   .at_least(1),
               param("threshold_curve", curve_path_,
                     "Also write precision, recall, false alarms per hour and risk, for each class "
                     "and threshold, to this file."),
               param("merge", merge_, "Merge scores: files from --json, or directories from -o."),
               overrides_.create_param("Override a model parameter, such as level=0.8.")} +
           out_.params() + archive_arguments_.params() + input_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    if (merge_) return merge_score_files(operands);
    open_curve_writer();
    if (!detections_path_.name.empty()) return write_score(score_event_file(operands));
    if (operands.empty())
      throw UsageError("score takes a model and recordings, or else --found and --labels");
    if (!interval_) interval_ = window_;

    const Detector detector(load_graph(operands[0]), overrides_.parse_settings());
    if (is_per_class_ && detector.classes().size() == 1)
      reject_options(StringList{"classes"}, "on a model of one class");
    if (!detector.has_intervals())
      reject_options(StringList{"intervals"}, "on a model of point events");
    const auto paths = std::span(operands).subspan(1);
    if (interval_ && archive_arguments_.is_listing_required(paths))
      throw UsageError(
          "--every and --window require recording paths, not a directory, manifest or shard");
    if (!interval_ && archive_arguments_.is_batch(paths, out_.output.name))
      return score_archive(detector, paths);
    auto recordings = open_recordings(paths, input_);
    const auto count_writer =
        interval_ ? StreamOutput{out_.output, "", out_.json}.open_stream_writer(recordings.size())
                  : nullptr;
    if (!count_writer) out_.check_writable();
    Writer* const running_count_writer =
        count_writer ? count_writer.get() : create_live_count_writer(recordings[0], detector);
    const Score result =
        score(detector, recordings, risk_, execution_.create_run_options(recordings),
              {.running_counts = running_count_writer, .interval = interval_, .window = window_});
    if (count_writer) {
      write_curve(result);
      commit_writer(*count_writer, out_.output.name);
    } else {
      write_score(result);
    }
    execution_.finish_run();
  }

 private:
  /// Returns the writer that displays a live stream's running risk on a terminal, or null.
  Writer* create_live_count_writer(Recording& recording, const Detector& detector) {
    if (!execution_.get_progress_display() || !recording.is_live()) return nullptr;
    detector.configure_recordings({&recording, 1});
    interval_ = recording.get_rate() ? Duration{0.5, true} : Duration{100};
    return execution_.get_progress_display();
  }

  void score_archive(const Detector& detector, std::span<const std::string> paths) {
    const Archive archive = archive_arguments_.list_archive(paths, input_);
    Batch batch = create_batch_with_progress(detector, archive, execution_);
    Path output_directory;
    if (archive_arguments_.is_directory_output(paths, out_.output.name))
      output_directory = std::exchange(out_.output, Path{"-"});
    out_.check_writable();
    const Score result = batch.score(risk_, output_directory.name);
    if (!result.empty() || result.failures.empty() || result.part) write_score(result);
    execution_.finish_run();
    report_batch_result(batch, archive);
  }

  void merge_score_files(const StringList& paths) {
    reject_options(StringList{"tolerance", "cost", "overlap", "intervals", "found", "classes",
                              "every", "window", "threshold_curve", "set"},
                   "with --merge");
    reject_options(archive_arguments_.params() + input_.params(), "with --merge");
    const Score result = merge(read_scores(paths));
    write_score(result);
    throw_failures(result.failures, "the score is incomplete");
  }

  Score score_event_file(const StringList& paths) {
    reject_options(StringList{"set", "every", "window"}, "with --found");
    risk_.resolve_overlap(has_intervals_);
    out_.check_writable();
    if (!paths.empty() ||
        (input_.labels.name.empty() && archive_arguments_.is_listing_required(paths))) {
      std::vector<std::pair<std::string, Recording>> recordings;
      for (const Archive::Entry& entry : archive_arguments_.list_archive(paths, input_).entries)
        recordings.emplace_back(entry.name, Recording(entry.path, entry.options));
      return score_files(detections_path_.name, std::move(recordings), risk_, is_per_class_);
    }
    if (input_.labels.name.empty())
      throw UsageError("--found needs --labels, or recordings that have labels");
    Params unused_options = archive_arguments_.params() + input_.get_signal_params();
    std::erase_if(unused_options, [](const Param& option) {
      return is_one_of(option.name, {"rate", "decimal", "date_order"});
    });
    reject_options(unused_options, "with --found");
    reject_options(StringList{"label_column", "label_origin"}, "with --found");
    LabelOptions options = input_.label_file;
    options.rate = input_.rate;
    options.decimal = input_.file.decimal;
    options.date_order = input_.file.date_order;
    return score_files(detections_path_.name, input_.labels.name, options, risk_, is_per_class_);
  }

  /// Before the job, so that a bad path fails early.
  void open_curve_writer() {
    if (curve_path_.name.empty()) return;
    if (curve_path_.name == out_.output.name)
      throw UsageError(
          "--threshold-curve needs a file other than that of -o, which is stdout by default");
    risk_.curve_thresholds.emplace();
    curve_writer_ = open_writer(curve_path_.name);
  }

  void write_curve(const Score& result) const {
    if (!result.curve) return;
    result.curve->build_records(result.costs).write_stream_to(*curve_writer_);
    result.failures.empty() ? commit_writer(*curve_writer_, curve_path_.name)
                            : curve_writer_->commit_output(".partial");
  }

  void write_score(const Score& result) const {
    write_curve(result);
    out_.write_summary(result.build_summary(), format_score_table(result));
  }

  RiskOptions risk_;
  Path detections_path_;
  bool is_per_class_ = false;
  bool has_intervals_ = false;
  std::optional<Duration> interval_;
  std::optional<Duration> window_;
  Path curve_path_;
  std::unique_ptr<Writer> curve_writer_;
  bool merge_ = false;
  Overrides overrides_;
  ArchiveArguments archive_arguments_;
  SummaryOutput out_{{"score", "hits"}};
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_score_command() {
  return {"score",
          "MODEL RECORDING... | --found EVENTS (--labels LABELS | RECORDING...) | --merge SCORE...",
          0,
          CommandType::unlimited,
          "Counts a detector's errors against labels. It prints the hits, misses, false alarms and "
          "multiples, F1, and the average risk (AVR) per label. It also accepts directories; with "
          "-o DIRECTORY/ it writes one score per recording, and a rerun skips up-to-date results.",
          {"avrflow score ecg 106.hea 108.hea --tolerance 150ms",
           "avrflow score ecg archive/ --tolerance 150ms --shard 3/100 -o shard3.json",
           "avrflow score model.yaml test/ --threshold-curve curve.csv",
           "avrflow score --merge shard*.json",
           "avrflow score --found beats.csv --labels truth.csv --tolerance 3 --json",
           "labelled_source | avrflow score model.yaml - --every 10s --window 60s"},
          make_command<ScoreCommand>};
}

}  // namespace avrflow::cli
