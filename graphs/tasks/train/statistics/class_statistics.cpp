#include "graphs/tasks/train/statistics/class_statistics.hpp"

namespace avrflow {

namespace {

/// Labels have errors, so classes count as exclusive up to this share of coincident labels.
constexpr double max_coincident_fraction = 0.02;

}  // namespace

ClassStatistics ClassStatistics::measure_labels(std::span<const Event> labels,
                                                const std::vector<std::string>& names,
                                                Index tolerance, bool has_intervals,
                                                const ConstantRuns& constant_runs) {
  ClassStatistics statistics;
  // By class, the label so far that ends last.
  std::map<int, Event> latest_labels;
  for (Event label : labels) {
    Class& label_class = statistics.classes[names[label.label]];
    ++label_class.label_count;
    if (has_intervals)
      label_class.lengths.push_back(static_cast<double>(label.length));
    else
      label.length = 0;
    label_class.constant_count += constant_runs.has_run_ending_in(label.get_range());
    for (const auto& [other_class, other] : latest_labels) {
      const Index overlap = other.get_range().clip_to_range(label.get_range()).size();
      const bool coincides =
          has_intervals ? overlap > std::min({tolerance, label.length / 2, other.length / 2})
                        : label.sample - other.sample <= tolerance;
      if (coincides && other_class != label.label)
        ++label_class.coincidence_counts[names[other_class]];
    }
    Event& latest = latest_labels.try_emplace(label.label, label).first->second;
    if (label.get_end() > latest.get_end()) latest = label;
  }
  return statistics;
}

void ClassStatistics::add_statistics(const ClassStatistics& other, double rate_ratio) {
  for (const auto& [name, other_class] : other.classes) {
    Class& total = classes[name];
    total.label_count += other_class.label_count;
    total.constant_count += other_class.constant_count;
    for (const double length : other_class.lengths) total.lengths.push_back(rate_ratio * length);
    for (const auto& [rival, count] : other_class.coincidence_counts)
      total.coincidence_counts[rival] += count;
  }
}

std::optional<double> ClassStatistics::compute_length_quantile(double fraction,
                                                               const std::string& name) const {
  std::vector<double> lengths;
  for (const auto& [class_name, label_class] : classes)
    if (class_name == name || !classes.contains(name))
      lengths.insert(lengths.end(), label_class.lengths.begin(), label_class.lengths.end());
  if (lengths.empty()) return std::nullopt;
  const auto quantile =
      lengths.begin() + static_cast<Index>(fraction * static_cast<double>(lengths.size() - 1));
  std::ranges::nth_element(lengths, quantile);
  return *quantile;
}

bool ClassStatistics::has_constant_class() const {
  return std::ranges::any_of(classes, [](const auto& entry) {
    return 2 * entry.second.constant_count >= entry.second.label_count;
  });
}

std::vector<int> ClassStatistics::group_exclusive_classes(
    const std::vector<std::string>& names) const {
  const auto count_coincidences = [&](const std::string& name, const std::string& rival) {
    const auto& counts = classes.at(name).coincidence_counts;
    return counts.contains(rival) ? counts.at(rival) : 0;
  };
  const auto are_exclusive = [&](const std::string& a, const std::string& b) {
    return classes.contains(a) && classes.contains(b) &&
           count_coincidences(a, b) + count_coincidences(b, a) <=
               max_coincident_fraction *
                   std::min(classes.at(a).label_count, classes.at(b).label_count);
  };
  std::vector<int> groups;
  int group_count = 0;
  for (const std::string& name : names) {
    std::vector<bool> is_possible(group_count + 1, true);
    for (std::size_t other = 0; other < groups.size(); ++other)
      if (!are_exclusive(name, names[other])) is_possible[groups[other]] = false;
    groups.push_back(static_cast<int>(std::ranges::find(is_possible, true) - is_possible.begin()));
    group_count = std::max(group_count, groups.back() + 1);
  }
  return group_count < std::ssize(names) ? groups : std::vector<int>();
}

}  // namespace avrflow
