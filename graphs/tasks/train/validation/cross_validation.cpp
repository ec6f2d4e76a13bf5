#include "graphs/tasks/train/validation/cross_validation.hpp"

#include "graphs/run/thread_pool.hpp"
#include "graphs/tasks/train/recipe/recipe.hpp"

namespace avrflow {

namespace {

/// The example pool of one fold. All folds may train at once.
constexpr Index fold_memory_megabytes = 96;

}  // namespace

CrossValidator::CrossValidator(const TrainingSetup& setup, const Folds& folds, RunOptions options)
    : setup_(setup), folds_(folds), options_(std::move(options)) {
  for (int fold_index = 0; fold_index < folds.fold_count; ++fold_index) {
    std::vector<const RecordingStatistics*> statistics;
    for (const Folds::Part& part : folds.parts)
      if (part.fold_index != fold_index) statistics.push_back(&part.statistics);
    training_statistics_.push_back(
        summarise_recordings(statistics, setup.statistics.rate, setup.options.classes));
  }
}

std::vector<HeldOutRecording> CrossValidator::detect_in_fold(
    const Graph& model, int fold_index, const std::vector<double>& flip) const {
  const Model detector(model);
  std::vector<HeldOutRecording> recordings;
  for (std::size_t i = 0; i < folds_.parts.size(); ++i)
    if (folds_.parts[i].fold_index == fold_index)
      recordings.emplace_back(detect_held_out(detector, folds_.parts[i].recording, flip))
          .part_index = i;
  return recordings;
}

void CrossValidator::run_folds(Trial& trial, int fold_count) const {
  const auto first = static_cast<int>(trial.models.size());
  if (fold_count <= first) return;
  trial.models.resize(fold_count);
  std::vector<std::vector<HeldOutRecording>> results(fold_count);
  ThreadPool thread_pool(options_.threads);
  thread_pool.run_parallel_for(fold_count - first, [&](int task_index) {
    const int fold_index = first + task_index;
    std::vector<Recording> recordings;
    for (const Folds::Part& part : folds_.parts)
      if (part.fold_index != fold_index) recordings.push_back(part.recording);
    const DatasetStatistics& statistics = training_statistics_[fold_index];
    RunOptions options =
        task_index == 0 ? name_progress(options_, trial.name) : RunOptions{.block = options_.block};
    options.threads = std::max(thread_pool.get_thread_count() / (fold_count - first), 1);
    Arguments arguments =
        derive_training_run(setup_, trial.candidate, statistics, trial.schedule).arguments;
    arguments.settings.set_path("learn.memory", encode(fold_memory_megabytes));
    const Graph& model = trial.models[fold_index] =
        fit_model(setup_.graph, recordings, statistics, arguments, options);
    try {
      results[fold_index] = detect_in_fold(model, fold_index);
    } catch (const Interrupted&) {
      if (options.on_pass) options.on_pass([&] { return model; });
      throw;
    }
  });
  for (auto& recordings : results)
    std::ranges::move(recordings, std::back_inserter(trial.recordings));
}

HeldOutRisk CrossValidator::measure_risk(const Trial& trial, int fold_count) const {
  const std::span recordings(trial.recordings.begin(),
                             std::ranges::find_if(trial.recordings, [&](auto& recording) {
                               return folds_.parts[recording.part_index].fold_index >= fold_count;
                             }));
  double label_count = 0;
  for (const HeldOutRecording& recording : recordings) label_count += std::ssize(recording.labels);
  label_count = std::max(label_count, 1.0);
  return {compute_smoothed_cost(recordings, static_cast<int>(setup_.classes.size())) / label_count,
          label_count};
}

double CrossValidator::measure_inverted_recall(const Trial& trial) const {
  const auto calibrations =
      fit_calibrations(trial.recordings, static_cast<int>(setup_.classes.size()));
  const auto count_hits = [&](std::span<const HeldOutRecording> recordings) {
    Index hit_count = 0;
    for (const HeldOutRecording& recording : recordings)
      hit_count += count_errors(recording, calibrations, std::array{0.3}).hits;
    return hit_count;
  };
  Index inverted_hit_count = 0;
  for (int fold_index = 0; fold_index < std::ssize(trial.models); ++fold_index) {
    std::vector<double> flip = derive_flip_probabilities(training_statistics_[fold_index]);
    for (double& probability : flip) probability = std::ceil(probability);
    inverted_hit_count += count_hits(detect_in_fold(trial.models[fold_index], fold_index, flip));
  }
  return compute_ratio(static_cast<double>(inverted_hit_count),
                       std::max<Index>(count_hits(trial.recordings), 1));
}

}  // namespace avrflow
