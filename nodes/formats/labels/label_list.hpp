// The reader of each label format, and the list that they all fill.
#pragma once

#include <map>

#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/labels/labels.hpp"

namespace avrflow {

/// The class name, in any format, of a range that is excluded from training and scoring.
inline constexpr std::string_view ignored_name = "ignored";
/// The class of a label without a class name.
inline constexpr std::string_view unnamed_class = "event";

bool is_ignored_class(std::string_view name);

/// The end of a range that extends to the end of the recording.
inline constexpr Index unbounded_end = Index{1} << 50;

/// Appends `new_ranges`, which must be sorted by start. Merges overlapping and adjacent ranges.
void add_ranges(std::vector<Range>& ranges, std::span<const Range> new_ranges);

class LabelList {
 public:
  LabelList(LabelOptions label_options, std::string file);

  /// Whether `options.only` contains `name`.
  bool is_class_requested(std::string_view name) const;
  /// Adds the label, unless `options.only` excludes its class.
  void add_label(Index sample, std::string_view name, float score = 1, Index length = 0);
  /// Adds a label with an optional `end`. Its class makes it an event, an ignored range or
  /// background. A range without a class is background if other labels have a class.
  void add_range(Index begin, std::optional<Index> end, std::string_view name, float score = 1);
  void set_assume_no_drift() { labels_.assume_no_drift = true; }
  void ignore_range(Range range) { ignored_.push_back(range); }
  /// Adds a WFDB "[" or "]", which delimit an ignored range. Calls must be in sample order. A
  /// recording may start or end inside such a range.
  void add_bracket(Index sample, bool is_opening);
  /// Rounds `sample` to an index. Throws at `location` unless its magnitude is below 2^62.
  static Index round_to_sample(double sample, const SourceLocation& location);
  /// The sample rate, for labels in seconds. Throws if it is unknown.
  double get_rate() const;
  Labels build_labels() &&;

  LabelOptions options;

 private:
  std::string file_;
  Labels labels_;
  std::vector<Range> ignored_;
  std::vector<Event> unnamed_ranges_;
  std::map<std::string, Index> background_counts_;  ///< By class.
  std::optional<Index> open_bracket_sample_;
  Index earliest_sample_ = unbounded_end;            ///< Excludes WFDB rhythm changes ("+").
  std::map<std::string, int, std::less<>> classes_;  ///< Indices in order of first appearance.
};

void read_wfdb_annotations(InputFile& input, LabelList& list);
void read_edf_annotations(InputPtr input, LabelList& list);
void read_textgrid(InputPtr input, LabelList& list);
/// Reads a BrainVision marker file.
void read_markers(InputPtr input, LabelList& list);
bool has_edf_annotations(const std::string& path);

}  // namespace avrflow
