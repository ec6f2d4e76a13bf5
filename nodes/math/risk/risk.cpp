#include "nodes/math/risk/risk.hpp"
#include "nodes/math/risk/matching.hpp"

namespace avrflow {
namespace {

constexpr double cost_scale = 1e6;

template <class Self>
auto get_member_pointers(Self& c) {
  return std::array{&c.sample_count,
                    &c.hits,
                    &c.misses,
                    &c.false_alarms,
                    &c.multiples,
                    &c.displaced_hit_counts[0],
                    &c.displaced_hit_counts[1],
                    &c.displaced_hit_counts[2],
                    &c.total_distance,
                    &c.total_signed_offset,
                    &c.displacement_cost};
}

template <class Self>
auto get_interval_member_pointers(Self& c) {
  return std::array{&c.total_end_distance, &c.total_signed_end_offset, &c.labelled_sample_count,
                    &c.detected_sample_count, &c.common_sample_count};
}

}  // namespace

double compute_ratio(double numerator, Index denominator) {
  return denominator ? numerator / static_cast<double>(denominator) : NAN;
}

void Counts::add_outcome(const Outcome& outcome, const Costs& costs, Index tolerance) {
  using enum Outcome::Type;
  misses += outcome.type == miss;
  false_alarms += outcome.type == false_alarm;
  multiples += outcome.type == multiple;
  if (outcome.type != hit) return;
  const Index offset = outcome.detection.sample - outcome.label_sample;
  const Index absolute_offset = std::abs(offset);
  ++hits;
  total_distance += absolute_offset;
  total_signed_offset += offset;
  if (absolute_offset >= 1 && absolute_offset <= std::ssize(displaced_hit_counts))
    ++displaced_hit_counts[absolute_offset - 1];
  const auto compute_cost_of = [&](Index distance) {
    return costs.compute_displacement_cost(compute_ratio(distance, tolerance));
  };
  double cost = compute_cost_of(absolute_offset);
  if (has_intervals) {
    const Index end_offset = offset + outcome.detection.length - outcome.label_length;
    total_end_distance += std::abs(end_offset);
    total_signed_end_offset += end_offset;
    cost = (cost + compute_cost_of(std::abs(end_offset))) / 2;
  }
  displacement_cost += std::llround(cost_scale * cost);
}

Counts& Counts::add_counts(const Counts& other, Index factor) {
  const auto add_members = [factor](const auto& members, const auto& other_members) {
    for (std::size_t i = 0; i < members.size(); ++i) *members[i] += factor * *other_members[i];
  };
  add_members(get_member_pointers(*this), get_member_pointers(other));
  add_members(get_interval_member_pointers(*this), get_interval_member_pointers(other));
  has_intervals |= other.has_intervals;
  return *this;
}

double Counts::compute_cost(const Costs& costs) const {
  return costs.miss * misses + costs.false_alarm * false_alarms + costs.multiple * multiples +
         displacement_cost / cost_scale;
}

double Counts::avr(const Costs& costs) const {
  return compute_ratio(compute_cost(costs), get_label_count());
}

double Counts::f1() const { return compute_ratio(2.0 * hits, 2 * hits + get_error_count()); }

double Counts::compute_precision() const {
  return compute_ratio(hits, hits + false_alarms + multiples);
}

double Counts::compute_recall() const { return compute_ratio(hits, get_label_count()); }

double Counts::compute_time_f1() const {
  return compute_ratio(2.0 * common_sample_count, labelled_sample_count + detected_sample_count);
}

const std::vector<std::string>& Counts::get_field_names(bool has_intervals) {
  static const std::vector<std::string> names{"samples",
                                              "hits",
                                              "misses",
                                              "false_alarms",
                                              "multiples",
                                              "displaced_1",
                                              "displaced_2",
                                              "displaced_3",
                                              "total_distance",
                                              "total_lateness",
                                              "displacement_cost",
                                              "avr",
                                              "avr_per_sample",
                                              "f1",
                                              "precision",
                                              "recall"};
  static const std::vector<std::string> interval_names = [] {
    std::vector<std::string> all_names = names;
    all_names.insert(
        all_names.end(),
        {"total_end_distance", "total_end_lateness", "labelled_samples", "detected_samples",
         "common_samples", "start_error", "end_error", "time_precision", "time_recall", "time_f1"});
    return all_names;
  }();
  return has_intervals ? interval_names : names;
}

void Counts::append_to_row(const Costs& costs, std::vector<double>& row) const {
  for (const Index* const count : get_member_pointers(*this))
    row.push_back(static_cast<double>(*count));
  row.back() /= cost_scale;
  row.insert(row.end(), {avr(costs), compute_ratio(compute_cost(costs), sample_count), f1(),
                         compute_precision(), compute_recall()});
  if (!has_intervals) return;
  for (const Index* const count : get_interval_member_pointers(*this))
    row.push_back(static_cast<double>(*count));
  row.insert(row.end(),
             {compute_ratio(total_distance, hits), compute_ratio(total_end_distance, hits),
              compute_ratio(common_sample_count, detected_sample_count),
              compute_ratio(common_sample_count, labelled_sample_count), compute_time_f1()});
}

Counts Counts::parse_row(std::span<const double> row, bool has_intervals) {
  Counts counts{.has_intervals = has_intervals};
  const auto member_pointers = get_member_pointers(counts);
  for (std::size_t i = 0; i < member_pointers.size(); ++i)
    *member_pointers[i] =
        std::llround(row[i] * (member_pointers[i] == &counts.displacement_cost ? cost_scale : 1));
  if (!has_intervals) return counts;
  for (std::size_t i = get_field_names().size();
       Index* const count : get_interval_member_pointers(counts))
    *count = std::llround(row[i++]);
  return counts;
}

}  // namespace avrflow
