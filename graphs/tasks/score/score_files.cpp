#include <filesystem>
#include <set>
#include <utility>
#include "graphs/tasks/score/threshold_curve.hpp"
#include "nodes/contract/timeline.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/labels/labels.hpp"

namespace avrflow {

namespace {

struct RecordingEvents {
  Labels detections;
  Labels labels;
  Index sample_count = 0;  ///< That are not ignored; 0 if unknown.
};

using EventsByRecord = std::map<std::string, RecordingEvents>;

std::string normalise_record_name(const std::string& name) {
  return is_recording_extension(get_extension(remove_gzip_suffix(name)))
             ? remove_extension(remove_gzip_suffix(name))
             : name;
}

/// Every recording is scored with the same classes and thresholds, so that the scores can be
/// summed.
Score score_records(EventsByRecord& records, RiskOptions risk, bool by_class) {
  std::set<std::string> classes;
  double max_score = 0;
  for (const auto& [name, record] : records) {
    for (const Labels* const labels : {&record.detections, &record.labels})
      if (!labels->events.empty()) classes.insert(labels->classes.begin(), labels->classes.end());
    max_score = std::max(max_score, find_max_score(record.detections));
  }
  if (classes.empty()) classes.emplace("event");
  if (risk.curve_thresholds)
    risk.curve_thresholds = resolve_thresholds(*risk.curve_thresholds, max_score / 2);
  const std::vector<std::string> names(classes.begin(), classes.end());
  Score total_score{risk.get_costs()};
  for (auto& [name, record] : records) {
    auto& [detections, labels, sample_count] = record;
    for (Labels* const side : {&detections, &labels})
      renumber_classes(side->events, std::exchange(side->classes, names), names);
    const auto rate = labels.rate ? labels.rate : detections.rate;
    Score part = score(detections, labels, rate, risk, by_class);
    part.total.sample_count = sample_count;
    if (part.curve && rate && sample_count > 0) part.curve->seconds = sample_count / *rate;
    part.recordings = {{name, part.total}};
    total_score += part;
  }
  return total_score;
}

LabelOptions derive_detection_options(const LabelOptions& options, std::optional<double> rate,
                                      bool by_class) {
  return {.rate = rate,
          .only = by_class ? options.only : std::vector<std::string>(),
          .unit = options.unit,
          .keep_duplicates = true,
          .intervals = options.intervals};
}

/// Empty for a table without a record column.
std::vector<std::pair<std::string, Labels>> read_detections_by_record(const std::string& path,
                                                                      const LabelOptions& options) {
  namespace fs = std::filesystem;
  if (!fs::is_directory(path)) return read_labels_by_record(path, options);
  std::map<std::string, Labels> detections;
  for (const auto& entry : fs::recursive_directory_iterator(path))
    if (const fs::path stem = entry.path().lexically_relative(path).replace_extension();
        stem.extension() == ".found" && !stem.filename().string().starts_with('.'))
      detections[fs::path(stem).replace_extension()] = read_labels(entry.path(), options);
  if (detections.empty())
    fail(SourceLocation{path}, "the directory contains no file NAME.found.csv");
  return {detections.begin(), detections.end()};
}

/// Plays the recording, so that a label column and gaps count as they do for a model.
RecordingEvents read_reference(Recording recording) {
  static const FlatGraph graph =
      expand(find_shipped_graph("convert"), {Value::map({{"kind", encode(Kind::events)}})});
  Collector collector;
  run(graph, {&recording, 1}, {&collector}, {.threads = 1});
  throw_if_cancelled();
  const Clock& clock = collector.streams[0].type.clock;
  RecordingEvents record{
      {}, collector.streams[0].convert_to_labels(), *clock.timeline->get_length()};
  for (const Range range : record.labels.ignored) record.sample_count -= range.size();
  return record;
}

}  // namespace

Score score_files(const std::string& detection_path, const std::string& label_path,
                  LabelOptions options, const RiskOptions& risk, bool by_class) {
  const CallScope call;
  options.intervals = risk.overlap.has_value();
  const auto label_records = read_labels_by_record(label_path, options);
  const Labels first_labels =
      label_records.empty() ? read_labels(label_path, options) : label_records[0].second;
  options = derive_detection_options(options, first_labels.rate, by_class);
  const auto detection_records = read_detections_by_record(detection_path, options);
  const bool lacks_record_column = label_records.empty() || detection_records.empty();
  if (lacks_record_column && label_records.size() <= 1 && detection_records.size() <= 1) {
    const Labels detections = detection_records.empty() ? read_labels(detection_path, options)
                                                        : detection_records[0].second;
    return score(detections, first_labels, detections.rate, risk, by_class);
  }
  if (lacks_record_column)
    fail(SourceLocation{label_records.empty() ? detection_path : label_path},
         "the file has rows for several recordings, but {} has no record column; keep the rows of "
         "one recording, add a record column to both files, or give the recordings instead of {}",
         label_records.empty() ? label_path : detection_path, Setting{"labels"});

  EventsByRecord records;
  for (const auto& [name, labels] : detection_records)
    records[normalise_record_name(name)].detections = labels;
  for (const auto& [name, labels] : label_records)
    records[normalise_record_name(name)].labels = labels;
  if (records.size() == detection_records.size() + label_records.size())
    fail(SourceLocation{detection_path},
         "no record name in this file (such as {}) matches one in {} (such as {})",
         detection_records[0].first, label_path, label_records[0].first);
  for (const auto& [name, record] : records)
    if (record.labels.classes.empty())
      emit_warning(fmt::format(
          "{}: the recording {} has no labels, so all its detections count as false alarms",
          label_path, name));
  return score_records(records, risk, by_class);
}

Score score_files(const std::string& detection_path,
                  std::vector<std::pair<std::string, Recording>> recordings,
                  const RiskOptions& risk, bool by_class) {
  const CallScope call;
  if (recordings.empty()) return {risk.get_costs()};
  const LabelOptions label_options{.only = recordings[0].second.get_requested_classes(),
                                   .intervals = risk.overlap.has_value()};
  EventsByRecord records;
  for (auto& [name, recording] : recordings) {
    if (risk.overlap) recording.enable_intervals();
    records[normalise_record_name(name)] = read_reference(std::move(recording));
  }
  const LabelOptions options =
      derive_detection_options(label_options, records.begin()->second.labels.rate, by_class);
  auto detection_records = read_detections_by_record(detection_path, options);
  if (detection_records.empty()) {
    const Labels& detections =
        detection_records.emplace_back(records.begin()->first, read_labels(detection_path, options))
            .second;
    if (records.size() > 1 && !detections.events.empty())
      fail(SourceLocation{detection_path},
           "the file has no record column, so it cannot hold the events of {} recordings",
           records.size());
  }
  std::vector<std::string> unused_names;
  for (const auto& [name, detections] : detection_records)
    if (const auto record = records.find(normalise_record_name(name)); record != records.end())
      record->second.detections = detections;
    else
      unused_names.push_back(name);
  if (unused_names.size() == detection_records.size())
    fail(SourceLocation{detection_path},
         "no record name in this file (such as {}) matches a recording (such as {})",
         unused_names[0], records.begin()->first);
  if (!unused_names.empty())
    emit_warning(
        fmt::format("{}: the events of {} are not scored, since those are not among the recordings",
                    detection_path, join_names(unused_names)));
  for (const auto& [name, record] : records)
    if (record.detections.classes.empty() && std::filesystem::is_directory(detection_path))
      fail(SourceLocation{detection_path}, "the directory has no result for the recording {}",
           name);
  return score_records(records, risk, by_class);
}

}  // namespace avrflow
