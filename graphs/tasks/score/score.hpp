// Counting a detector's errors against labels.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/run/run.hpp"

namespace avrflow {

/// A recording whose processing failed.
struct Failure {
  std::string record;
  std::string error;

  Params params() { return {param("record", record, ""), param("error", error, "")}; }
};

/// Identifies the job and shard of a partial score, so that `merge` can check compatibility.
struct ScorePart {
  std::string job_digest;      ///< A digest of the model, the tolerance and the costs.
  std::string listing_digest;  ///< Archive::listing_digest.
  int shard = 0;
  int shard_count = 1;

  Params params();
};

/// The errors at each of a range of thresholds.
struct ThresholdCurve {
  std::vector<double> thresholds;
  std::vector<std::string> classes;
  std::vector<Counts> counts;  ///< By class, then by threshold.
  double seconds = NAN;        ///< The time that was scored.

  ThresholdCurve& operator+=(const ThresholdCurve& other);
  /// Rows of label, threshold, precision, recall, false_alarms_per_hour and avr.
  Collected build_records(const Costs& costs) const;
};

struct Score {
  using NamedCounts = std::vector<std::pair<std::string, Counts>>;

  Costs costs;
  std::optional<Index> tolerance_samples;  ///< Unset if the recordings' rates differ.
  Counts total;
  NamedCounts classes;  ///< Empty unless there are several classes.
  NamedCounts recordings;
  std::vector<Failure> failures;
  std::optional<ScorePart> part;
  std::optional<double> overlap;  ///< Set for intervals.
  /// By label class, then by detected class, each followed by none. Empty unless there are several
  /// classes.
  std::vector<Index> confusion;
  std::optional<ThresholdCurve> curve;  ///< See RiskOptions::curve_thresholds.

  /// Whether nothing was scored.
  bool empty() const { return recordings.empty() && !tolerance_samples; }
  /// Adds the counts of other recordings, which must have been scored with the same costs.
  Score& operator+=(const Score& other);
  /// Sorts `recordings` and `failures` by recording name.
  void sort_by_name();
  /// The `level` and the bounds of `f1` and `avr`, from resampling the recordings. No value for a
  /// single one.
  Value estimate_confidence() const;
  Value build_summary() const;
  /// The inverse of `build_summary`.
  static Score parse_summary(const Value& summary);
};

/// Optional output streams of `score`. Each writer may be null.
struct ScoreWriters {
  Writer* events = nullptr;
  Writer* running_counts = nullptr;
  std::optional<Duration> interval;  ///< Between the rows of `running_counts`.
  std::optional<Duration>
      window;  ///< The time that each of those rows covers; by default, all so far.
};

Score score(const Model& model, std::span<Recording> recordings, const RiskOptions& risk = {},
            const RunOptions& options = {}, const ScoreWriters& writers = {});

/// Scores existing detections. Classes are ignored unless `by_class` is set. They are intervals if
/// `risk.overlap` is set.
Score score(const Labels& detections, const Labels& labels, std::optional<double> rate,
            const RiskOptions& risk, bool by_class = false);

/// The same for two files. If both have a record column, each recording is scored separately.
Score score_files(const std::string& detection_path, const std::string& label_path,
                  LabelOptions options, const RiskOptions& risk, bool by_class);

/// Scores what `detect` has written for `recordings`, against their own labels. `detection_path` is
/// a table, or a directory of NAME.found.csv. Each recording comes with its name there.
Score score_files(const std::string& detection_path,
                  std::vector<std::pair<std::string, Recording>> recordings,
                  const RiskOptions& risk, bool by_class);

/// Returns the same score as a single run over all the recordings. Throws if the scores differ in
/// model, tolerance, costs or classes, or count a recording twice. Missing shards are added to
/// `failures`.
Score merge(const std::vector<std::pair<std::string, Score>>& scores);

}  // namespace avrflow
