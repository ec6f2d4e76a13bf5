#include "graphs/tasks/score/score.hpp"
#include "nodes/math/risk/statistics/bootstrap.hpp"

namespace avrflow {

namespace {

Value encode_counts(const Counts& counts, const Costs& costs) {
  std::vector<double> row;
  counts.append_to_row(costs, row);
  Value map = Value::map(
      {{"labels", encode(counts.get_label_count())}, {"errors", encode(counts.get_error_count())}});
  for (std::size_t i = 0; i < row.size(); ++i)
    map.set_item(Counts::get_field_names(counts.has_intervals)[i], encode(row[i]));
  return map;
}

Counts decode_counts(const Value& map) {
  if (!map["hits"]) fail("the key \"hits\" is missing");
  std::vector<double> row;
  const bool has_intervals = static_cast<bool>(map["common_samples"]);
  for (const std::string& field : Counts::get_field_names(has_intervals))
    row.push_back(map[field] ? decode_as<double>(map[field]) : 0);
  return Counts::parse_row(row, has_intervals);
}

}  // namespace

Params ScorePart::params() {
  return {param("job", job_digest, ""), param("listing", listing_digest, ""),
          param("shard", shard, ""), param("shards", shard_count, "").between(1, 1e6)};
}

Score& Score::operator+=(const Score& other) {
  failures.insert(failures.end(), other.failures.begin(), other.failures.end());
  if (other.empty()) return *this;
  if (empty()) {
    tolerance_samples = other.tolerance_samples;
    classes = other.classes;
    overlap = other.overlap;
    confusion = other.confusion;
    curve = other.curve;
  } else {
    if (curve && other.curve) *curve += *other.curve;
    if (confusion.size() != other.confusion.size()) confusion.clear();
    for (std::size_t i = 0; i < confusion.size(); ++i) confusion[i] += other.confusion[i];
    if (tolerance_samples != other.tolerance_samples) tolerance_samples.reset();
    for (std::size_t c = 0; c < other.classes.size(); ++c)
      classes.at(c).second += other.classes[c].second;
  }
  total += other.total;
  recordings.insert(recordings.end(), other.recordings.begin(), other.recordings.end());
  return *this;
}

void Score::sort_by_name() {
  std::ranges::stable_sort(recordings, {}, &NamedCounts::value_type::first);
  std::ranges::stable_sort(failures, {}, &Failure::record);
}

Value Score::estimate_confidence() const {
  if (recordings.size() < 2 || total.get_label_count() == 0) return {};
  // Sorted, so that the result does not depend on the order of shards.
  NamedCounts sorted = recordings;
  std::ranges::stable_sort(sorted, {}, &NamedCounts::value_type::first);
  std::vector<Counts> units(sorted.size());
  std::ranges::transform(sorted, units.begin(), &NamedCounts::value_type::second);
  return Value::map({{"level", encode(confidence_level)},
                     {"f1", encode(estimate_f1_interval(units))},
                     {"avr", encode(estimate_avr_interval(units, costs))}});
}

Value Score::build_summary() const {
  Value map = encode_counts(total, costs);
  map.set_item("tolerance_samples", encode(tolerance_samples));
  if (overlap) map.set_item("overlap", encode(overlap));
  map.set_item("costs", encode(costs));
  for (const auto& [name, counts] : classes) {
    Value class_scores = map["classes"];
    class_scores.set_item(name, encode_counts(counts, costs));
    map.set_item("classes", class_scores);
  }
  if (!confusion.empty()) {
    Value rows = Value::create_list();
    for (auto row = confusion.begin(); row != confusion.end(); row += std::ssize(classes) + 1)
      rows.items.push_back(encode(std::vector(row, row + std::ssize(classes) + 1)));
    map.set_item("confusion", rows);
  }
  if (const Value confidence = estimate_confidence()) map.set_item("confidence", confidence);
  Value recording_scores = Value::create_list();
  for (const auto& [name, counts] : recordings)
    recording_scores.items.emplace_back(Value::map({{"record", encode(name)}}))
        .merge_items(encode_counts(counts, costs));
  map.set_item("recordings", std::move(recording_scores));
  if (!failures.empty()) map.set_item("failures", encode(failures));
  if (part) map.set_item("part", encode(part));
  return map;
}

Score Score::parse_summary(const Value& summary) {
  Score score{.total = decode_counts(summary)};
  const auto decode_field = [&](std::string_view key, auto& field) {
    if (summary[key]) decode(summary[key], field);
  };
  decode_field("costs", score.costs);
  decode_field("tolerance_samples", score.tolerance_samples);
  decode_field("failures", score.failures);
  decode_field("overlap", score.overlap);
  decode_field("part", score.part);
  for (const Value& item : summary["classes"].items)
    score.classes.emplace_back(item.key, decode_counts(item));
  for (const Value& row : summary["confusion"].items)
    for (const Value& count : row.items) score.confusion.push_back(decode_as<Index>(count));
  if (score.confusion.size() != (score.classes.size() + 1) * (score.classes.size() + 1))
    score.confusion.clear();
  for (const Value& item : summary["recordings"].items)
    score.recordings.emplace_back(item["record"].text, decode_counts(item));
  return score;
}

}  // namespace avrflow
