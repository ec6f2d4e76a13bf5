#include "graphs/tasks/train/validation/unlabelled.hpp"
#include "nodes/math/risk/matching.hpp"

namespace avrflow {

namespace {

/// A range is suspect if labels at the usual distance would put this many into it.
constexpr double min_missing_label_count = 10;
constexpr double min_relative_density = 0.4;
constexpr std::size_t max_warning_count = 3;

struct UnlabelledRange {
  const Folds::Part* part;
  Range frames;       ///< At the model's rate.
  double length = 0;  ///< Without ignored ranges.
  double score_sum = 0;
};

double count_valid_samples(const HeldOutRecording& recording, Range range) {
  Index count = range.size();
  for (const Range ignored : recording.ignored) count -= ignored.clip_to_range(range).size();
  return static_cast<double>(count);
}

double sum_scores(const HeldOutRecording& recording, Range range) {
  double sum = 0;
  for (auto event = std::ranges::lower_bound(recording.detections, range.begin, {}, &Event::sample);
       event != recording.detections.end() && event->sample < range.end; ++event)
    if (!is_ignored(recording.ignored, event->sample)) sum += std::min(event->score, 1.0F);
  return sum;
}

}  // namespace

void warn_about_unlabelled_ranges(const Folds& folds, std::span<const HeldOutRecording> recordings,
                                  const DatasetStatistics& statistics) {
  if (statistics.label_distances.empty()) return;
  const double min_length = min_missing_label_count * statistics.get_label_distance_quantile(0.75);
  const auto get_rate_ratio = [&](const Folds::Part& part) {
    return statistics.rate ? *statistics.rate / *part.statistics.rate : 1;
  };
  std::vector<UnlabelledRange> ranges;
  double labelled_length = 0;
  double labelled_score_sum = 0;
  for (const HeldOutRecording& recording : recordings) {
    const Folds::Part& part = folds.parts[recording.part_index];
    const Range whole{0, std::llround(get_rate_ratio(part) * part.statistics.sample_count)};
    labelled_length += count_valid_samples(recording, whole);
    labelled_score_sum += sum_scores(recording, whole);
    for (std::size_t i = 0; i <= recording.labels.size(); ++i) {
      const Range frames{
          i > 0 ? recording.labels[i - 1].get_end() + recording.rule.tolerance + 1 : 0,
          i < recording.labels.size() ? recording.labels[i].sample - recording.rule.tolerance
                                      : whole.end};
      if (static_cast<double>(frames.size()) < min_length ||
          count_valid_samples(recording, frames) < min_length)
        continue;
      const auto& range = ranges.emplace_back(UnlabelledRange{
          &part, frames, count_valid_samples(recording, frames), sum_scores(recording, frames)});
      labelled_length -= range.length;
      labelled_score_sum -= range.score_sum;
    }
  }
  std::erase_if(ranges, [&](const UnlabelledRange& range) {
    return !(
        range.score_sum >
        std::max(min_relative_density * labelled_score_sum / labelled_length * range.length, 1.0));
  });
  std::ranges::stable_sort(ranges, std::greater(), &UnlabelledRange::score_sum);
  for (const auto& [part, frames, length, score_sum] :
       std::span(ranges).first(std::min(ranges.size(), max_warning_count))) {
    const double ratio = get_rate_ratio(*part);
    emit_warning(fmt::format(
        "{}: samples {} to {} seem unlabelled: they have no labels, but look like the labelled "
        "signal. "
        "Training takes them as free of events; label them, or mark them as ignored",
        part->recording.get_path(), part->first_sample + std::llround(frames.begin / ratio),
        part->first_sample + std::llround(frames.end / ratio)));
  }
}

}  // namespace avrflow
