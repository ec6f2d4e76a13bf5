#include "graphs/tasks/train/train.hpp"

#include "graphs/tasks/train/checkpoint.hpp"
#include "graphs/tasks/train/decisions.hpp"
#include "graphs/tasks/train/fit.hpp"
#include "nodes/math/network/network_settings.hpp"
#include "nodes/training/augment_settings.hpp"

namespace avrflow {

namespace {

/// More labels support a longer training without overfitting.
Schedule derive_final_schedule(const TrainingSetup& setup) {
  const double step_count =
      std::clamp(250 * std::sqrt(setup.statistics.label_count), 8000.0, 24000.0);
  return Schedule{step_count, 2.2e11} * (setup.base ? 0.5 : 1);
}

Arguments derive_final_arguments(const TrainingSetup& setup, const Decisions& decisions) {
  const Schedule schedule = derive_final_schedule(setup) * setup.options.effort *
                            decisions.candidate->get_schedule_factor();
  Arguments arguments =
      derive_training_run(setup, *decisions.candidate, setup.statistics, schedule).arguments;
  for (const Value& setting : decisions.decoder.items)
    if (const std::string decoder = setup.get_decoder_name();
        !setup.graph->root["nodes"]["learn"][decoder][setting.key])
      arguments.settings.set_path(fmt::format("learn.{}.{}", decoder, setting.key), setting);
  arguments.settings.merge_items(setup.final_overrides);
  return arguments;
}

/// Adds the metadata that is not available to the train node.
Graph add_metadata(const Graph& model, const TrainingSetup& setup, const Decisions& decisions,
                   const Value& request) {
  Value root = model->root;
  root.set_path("training.request", request);
  if (const auto& classes = setup.recordings[0].get_requested_classes(); !classes.empty())
    root.set_path("training.only", encode(classes));
  root.set_path("training.selection", encode(decisions.selection));
  if (decisions.candidate) {
    Value augmentation = setup.graph->root["nodes"]["varied"];
    augmentation.merge_items(derive_final_arguments(setup, decisions).settings["varied"]);
    for (const char* const key : {"use", "in"}) take_item(augmentation, key);
    // The graph file's scalars are untyped text until they are decoded.
    augmentation = encode(decode_as<AugmentSettings>(augmentation));
    take_item(augmentation, "noise_files");
    root.set_path("training.candidate", encode(*decisions.candidate));
    root.set_path("training.augment", augmentation);
  }
  if (decisions.validation) root.set_path("training.validation", decisions.validation);
  return std::make_shared<GraphSpec>(std::move(root));
}

void resume_final_training(const Model& checkpoint, Value& settings) {
  const FlatNode& network = checkpoint.get_graph().nodes[checkpoint.get_network_index()];
  settings.set_path("learn.network", encode(decode_as<NetworkSettings>(network.params)));
  settings.set_path("learn.first_step", encode(checkpoint.get_training().completed_step_count));
}

}  // namespace

Graph train(std::vector<Recording> recordings, const Training& training,
            const RunOptions& options) {
  const CallScope call;
  TrainingSetup setup = load_training_data(std::move(recordings), training);
  const Value request = describe_request(setup, training.settings);
  // The user's step count is the final training's, and shortens the others in proportion.
  if (const Value& steps = setup.final_overrides["learn"]["steps"])
    setup.options.effort = std::min(
        setup.options.effort, decode_as<double>(steps) / derive_final_schedule(setup).step_count);
  if (training.checkpoint) check_same_request(training.checkpoint, request);
  Decisions decisions =
      training.checkpoint ? Decisions::restore(Model(training.checkpoint)) : Decisions{};
  if (training.on_ready) training.on_ready();

  RunOptions run_options = options;
  if (options.on_pass)
    run_options.on_pass = [&, context = get_call_context()](const auto& get_model) {
      const CallScope caller(context);
      options.on_pass([&] { return add_metadata(get_model(), setup, decisions, request); });
    };
  const bool is_resumed = decisions.candidate.has_value();
  if (!is_resumed) decide_on_folds(setup, run_options, decisions);
  Arguments arguments = derive_final_arguments(setup, decisions);
  if (options.on_training && decisions.validation)
    run_options.on_training = [&](Progress progress) {
      if (std::isnan(progress.validation_risk))
        progress.validation_risk = decode_as<double>(decisions.validation["avr"]);
      options.on_training(progress);
    };
  if (is_resumed) resume_final_training(Model(training.checkpoint), arguments.settings);
  return add_metadata(
      fit_model(setup.graph, setup.recordings, setup.statistics, arguments, run_options), setup,
      decisions, request);
}

}  // namespace avrflow
