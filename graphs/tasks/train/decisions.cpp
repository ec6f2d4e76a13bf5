#include "graphs/tasks/train/decisions.hpp"

#include "graphs/tasks/train/recipe/recipe.hpp"
#include "graphs/tasks/train/selection/race.hpp"
#include "graphs/tasks/train/validation/estimate.hpp"
#include "graphs/tasks/train/validation/unlabelled.hpp"

namespace avrflow {

namespace {

/// The folds hold at most this many output frames, and this many samples over all channels.
constexpr double max_fold_frame_count = 1e6;
constexpr double max_fold_sample_count = 2.4e7;
constexpr Schedule calibration_schedule{2500, 4e10};

/// Discards warnings while it lives. The final training reads the same data and reports its faults
/// at their true positions.
class SilentScope {
 public:
  SilentScope() {
    context_.stop_token = get_call_context()->stop_token;
    context_.warning_handler = [](const std::string& /*message*/) {};
    scope_.emplace(&context_);
  }

 private:
  CallContext context_;
  std::optional<CallScope> scope_;
};

Folds create_folds(const TrainingSetup& setup) {
  if (setup.options.online) return {};
  const auto stride = static_cast<double>(derive_stride(setup.statistics, setup.options.tolerance));
  return split_into_folds(setup, std::min(max_fold_frame_count * stride,
                                          max_fold_sample_count / setup.statistics.channel_count));
}

}  // namespace

Decisions Decisions::restore(const Model& checkpoint) {
  const Value& training = checkpoint.get_spec()->root["training"];
  if (!training["candidate"]) return {checkpoint.get_training().selection};
  const FlatNode& decoder = checkpoint.get_graph().nodes[checkpoint.get_decoding_path().at(0)];
  return {checkpoint.get_training().selection, decode_as<Candidate>(training["candidate"]),
          Value::map(
              {{"calibration", decoder.params["calibration"]}, {"level", decoder.params["level"]}}),
          training["validation"]};
}

void decide_on_folds(const TrainingSetup& setup, const RunOptions& options, Decisions& decisions) {
  std::optional<SilentScope> silence(std::in_place);
  const Folds folds = create_folds(setup);
  Trial winner{"calibration", derive_first_candidate(setup)};
  if (folds.fold_count > 0) {
    const CrossValidator validator(setup, folds, options);
    if (!setup.fixed_candidate)
      winner.candidate = Race(setup, validator, decisions.selection).select_candidate();
    winner.schedule =
        calibration_schedule * setup.options.effort * winner.candidate.get_schedule_factor();
    validator.run_folds(winner, folds.fold_count);
    silence.reset();

    const Arguments arguments =
        derive_training_run(setup, winner.candidate, setup.statistics, winner.schedule).arguments;
    const std::string decoder = setup.get_decoder_name();
    auto level = decode_as<std::vector<double>>(arguments.settings["learn"][decoder]["level"]);
    const auto class_count = static_cast<int>(setup.classes.size());
    const std::vector<Calibration> calibrations = fit_calibrations(winner.recordings, class_count);
    decisions.decoder.set_item("calibration", encode(calibrations));
    // If most intervals of a class miss their labels, the threshold of least risk would drop them
    // all. Scaled by F1, it maximises F1 instead.
    if (setup.options.intervals && !setup.overrides["learn"][decoder]["level"]) {
      const double cost_level = level[0];
      level.clear();
      for (const Counts& counts : count_errors_by_class(winner.recordings, class_count))
        level.push_back(std::round(1000 * cost_level * (counts.hits > 0 ? counts.f1() : 0)) / 1000);
      decisions.decoder.set_item("level", encode(level));
    }
    decisions.validation =
        estimate_errors(folds, winner.recordings, calibrations, level, setup.options.cost);
    warn_about_unlabelled_ranges(folds, winner.recordings, setup.statistics);
  }
  decisions.candidate = winner.candidate;
}

}  // namespace avrflow
