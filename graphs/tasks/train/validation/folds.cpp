#include "graphs/tasks/train/validation/folds.hpp"

#include <set>
#include "graphs/run/run.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/formats/recording/memory_reader.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

namespace {

constexpr int max_fold_count = 4;
constexpr Index min_segmented_label_count = 12;

constexpr double max_recording_count = 256;

/// Copies `samples` of `source` to memory, since the candidates read each part many times.
Folds::Part load_part(const Recording& source, Range samples, Duration tolerance) {
  static const FlatGraph graph = expand(
      parse_graph("{inputs: {signal: {}, truth: {kind: events}}, outputs: [signal, truth]}"));
  Recording slice = source.create_slice(
      {source.get_extent().begin + samples.begin, source.get_extent().begin + samples.end});
  Collector signals;
  Collector labels;
  run(graph, {&slice, 1}, {&signals, &labels}, {.threads = 1});
  throw_if_cancelled();
  const Collected& stream = signals.streams.at(0);
  const auto signal =
      std::make_shared<Signal>(stream.type.width(), Range{0, std::ssize(stream.channels[0])});
  for (int c = 0; c < stream.type.width(); ++c)
    std::ranges::copy(stream.channels[c], signal->get_span()[c].begin());
  const auto open_reader = [signal, names = stream.type.names] {
    return std::make_unique<MemoryReader>(std::make_shared<SignalView>(signal->get_view()), names);
  };
  Folds::Part part{{source.get_path(),
                    open_reader,
                    {.rate = slice.get_rate(),
                     .keep_constant = source.is_keep_constant_enabled(),
                     .group = source.get_group()}}};
  Collected& truth = labels.streams.at(0);
  sort_events(truth.events);
  if (source.has_interval_labels()) part.recording.enable_intervals();
  part.recording.set_labels(
      {truth.type.names, std::move(truth.events), std::move(truth.ignored), slice.get_rate()});
  part.statistics = measure_recording(part.recording, tolerance);
  part.first_sample = samples.begin;
  return part;
}

/// Numbers the units, and returns how many have labels.
Index assign_units(Folds& folds) {
  std::map<std::string, int> group_indices;
  std::set<int> labelled_units;
  for (int i = 0; Folds::Part & part : folds.parts) {
    const std::string& group = part.recording.get_group();
    part.unit_index = folds.unit == FoldUnit::group && !group.empty()
                          ? group_indices.try_emplace(group, i).first->second
                          : i;
    if (!part.statistics.labels.empty()) labelled_units.insert(part.unit_index);
    ++i;
  }
  return std::ssize(labelled_units);
}

/// Splits the recording that has labels into segments with equal label counts.
void split_labelled_recording(Folds& folds, Duration tolerance) {
  const auto labelled =
      std::ranges::find_if(folds.parts, [](auto& part) { return !part.statistics.labels.empty(); });
  if (std::ssize(labelled->statistics.labels) < min_segmented_label_count) return;
  const Folds::Part whole = std::move(*labelled);
  folds.parts.erase(labelled);
  const std::vector<Event>& labels = whole.statistics.labels;
  for (Index i = 1, begin = 0; i <= max_fold_count; ++i) {
    const std::size_t next = labels.size() * i / max_fold_count;
    const Index end =
        i == max_fold_count
            ? whole.statistics.sample_count
            : std::midpoint(
                  std::min(
                      labels[next - 1].sample +
                          (whole.recording.has_interval_labels() ? labels[next - 1].length : 0),
                      labels[next].sample),
                  labels[next].sample);
    if (end > begin)
      folds.parts.emplace_back(load_part(whole.recording, {begin, end}, tolerance)).first_sample +=
          whole.first_sample;
    begin = end;
  }
}

/// Loads up to about `max_sample_count` samples: a segment around a random label of each long
/// recording, and a random subset of the short ones.
std::vector<Folds::Part> load_parts(const TrainingSetup& setup, double max_sample_count) {
  const double fraction = max_sample_count / setup.statistics.sample_count;
  std::vector<Folds::Part> parts;
  for (Index i = 0; i < std::ssize(setup.recordings); ++i) {
    Random random = Random(setup.options.seed)[i];
    const auto& labels = setup.recording_statistics[i].labels;
    const auto sample_count = static_cast<double>(setup.recording_statistics[i].sample_count);
    const double length =
        std::min(std::max(fraction * sample_count, max_sample_count / 128), sample_count);
    if (length == 0 ||
        !random.draw_bernoulli(std::min(fraction * sample_count / length,
                                        max_recording_count / std::ssize(setup.recordings))))
      continue;
    const double centre = labels.empty() ? 0 : labels[random.draw_index(std::ssize(labels))].sample;
    const Index begin = std::llround(std::clamp(centre - length / 2, 0.0, sample_count - length));
    parts.push_back(load_part(setup.recordings[i], {begin, begin + std::llround(length)},
                              setup.options.tolerance));
  }
  return parts;
}

/// Gives each unit, the largest first, to the fold with the fewest labels or, for a unit without
/// labels, the fewest units.
void assign_folds(Folds& folds, Index seed) {
  std::map<int, Index> label_counts;
  for (const Folds::Part& part : folds.parts)
    label_counts[part.unit_index] += std::ssize(part.statistics.labels);
  std::vector<std::pair<int, Index>> units(label_counts.begin(), label_counts.end());
  std::ranges::stable_sort(units, {}, [&](auto& unit) {
    return -static_cast<double>(unit.second) * Random(seed)[unit.first].draw_uniform(1, 1.5);
  });
  std::vector<Index> fold_label_counts(folds.fold_count);
  std::map<int, int> fold_indices;
  for (const auto& [unit_index, label_count] : units) {
    const auto fold_index =
        label_count > 0 ? std::ranges::min_element(fold_label_counts) - fold_label_counts.begin()
                        : std::ssize(fold_indices) % folds.fold_count;
    fold_label_counts[fold_index] += label_count;
    fold_indices[unit_index] = static_cast<int>(fold_index);
  }
  for (Folds::Part& part : folds.parts) part.fold_index = fold_indices[part.unit_index];
}

}  // namespace

Folds split_into_folds(const TrainingSetup& setup, double max_sample_count) {
  Folds folds{load_parts(setup, max_sample_count)};
  if (std::ranges::any_of(setup.recordings,
                          [](auto& recording) { return !recording.get_group().empty(); }))
    folds.unit = FoldUnit::group;
  Index unit_count = assign_units(folds);
  if (unit_count < 2) {
    folds.unit = FoldUnit::recording;
    unit_count = assign_units(folds);
  }
  if (unit_count == 1) {
    folds.unit = FoldUnit::segment;
    split_labelled_recording(folds, setup.options.tolerance);
    unit_count = assign_units(folds);
  }
  if (unit_count < 2) return {};
  folds.fold_count = static_cast<int>(std::min<Index>(unit_count, max_fold_count));
  assign_folds(folds, setup.options.seed);
  return folds;
}

}  // namespace avrflow
