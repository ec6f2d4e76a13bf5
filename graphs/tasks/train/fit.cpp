#include "graphs/tasks/train/fit.hpp"

#include "graphs/model/extract.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/train/recipe/recipe.hpp"

namespace avrflow {

namespace {

/// Keeps the model's front end, network and decoder, and lowers the learning rate.
void apply_base_model(const Model& base, TrainingConfig& config, Arguments& arguments) {
  const auto& nodes = base.get_graph().nodes;
  const int network_index = base.get_network_index();
  const std::vector<int> decoding_path = base.get_decoding_path();
  const SourceLocation& file = base.get_spec()->root.location;
  if (decoding_path.empty() || nodes[decoding_path[0]].in[0].node != network_index)
    fail(file, "{} needs a trained model, whose network feeds its decoder", Setting{"from"});
  // No warning for a shipped model, whose documentation states this.
  if (decoding_path.size() > 1 && !file.file.starts_with('<'))
    emit_warning(fmt::format("{}: fine-tuning omits the nodes after the decoder, starting at {}",
                             file.file, nodes[decoding_path[1]].name));
  arguments.graphs["front"] = extract_front_end(base);
  arguments.settings.set_item("rate", encode(base.get_input().rate));
  config.front_end_params = Value::map();
  Job job;
  const Plan plan = plan_model(base, job);
  const Stage& network = plan.stages[network_index];
  config.feature_count = network.context.in[0].width();
  config.stride = std::llround(network.step.get_value());
  config.train_settings.network = decode_as<NetworkSettings>(nodes[network_index].params);
  const auto keep_decoder = [&]<class Settings>(Settings& derived) {
    auto decoder = decode_as<Settings>(nodes[decoding_path[0]].params);
    decoder.level = derived.level;
    decoder.calibration = derived.calibration;
    derived = decoder;
  };
  base.has_intervals() ? keep_decoder(config.train_settings.find_intervals)
                       : keep_decoder(config.train_settings.threshold);
  config.train_settings.optimiser.rate /= 4;
  config.train_settings.optimiser.decay = 0;
  config.train_settings.dropout = 0;
}

/// The multiply-adds of one step's forward pass, which also covers the context of each crop.
double estimate_step_work(const TrainingConfig& config) {
  const TrainSettings& settings = config.train_settings;
  const Network network(config.feature_count, settings.network.layers);
  const Index mean_context_length =
      (network.get_context_before() + network.get_context_after()) / network.get_stride() / 2;
  double frame_work = network.count_multiply_adds();
  // Intervals have long crops and three losses per class, so the work outside the layers matters.
  constexpr double work_per_class = 150;
  constexpr double work_per_input_value = 60;
  if (settings.network.intervals)
    frame_work += work_per_class * std::ssize(settings.network.classes) +
                  work_per_input_value * config.feature_count * network.get_stride();
  return frame_work * settings.crops * static_cast<double>(settings.crop + mean_context_length);
}

/// Sets the step count and the pass count. Returns the total work.
double configure_schedule(TrainingConfig& config, const DatasetStatistics& statistics,
                          Schedule schedule) {
  // The time of a pass through the augmentation and the front end, in the units of
  // Schedule::max_work.
  constexpr double work_per_sample = 250;
  constexpr double work_per_recording = 4e6;
  const double pass_work = work_per_sample * statistics.sample_count * statistics.channel_count +
                           work_per_recording * statistics.recording_count;
  TrainSettings& settings = config.train_settings;
  const double step_work = estimate_step_work(config);
  const double step_count = std::min(schedule.step_count, schedule.max_work / step_work);
  settings.steps = std::max<Index>(std::llround(step_count), 1);
  const double epoch_count =
      step_count * settings.crops * settings.crop * config.stride / statistics.sample_count;
  settings.passes = static_cast<int>(
      std::clamp(std::min(epoch_count / 2, schedule.max_work / 3 / pass_work), 2.0, 100.0));
  return step_count * step_work + (settings.passes + 2) * pass_work;
}

/// Removes from `derived` each value that `stated` has at the same path.
void erase_stated_settings(Value& derived, const Value& stated) {
  for (Value& item : derived.items)
    if (item.has_type(Value::Type::map)) erase_stated_settings(item, stated[item.key]);
  std::erase_if(derived.items, [&](const Value& item) {
    return stated[item.key] && !stated[item.key].has_type(Value::Type::map);
  });
}

}  // namespace

TrainingRun derive_training_run(const TrainingSetup& setup, const Candidate& candidate,
                                const DatasetStatistics& statistics, Schedule schedule) {
  TrainingConfig config =
      derive_training_config(candidate, statistics, setup.options, setup.classes);
  Arguments arguments{Value::map({{"tolerance", encode(setup.options.tolerance)},
                                  {"rate", encode(statistics.rate)},
                                  {"front", encode(config.front_end_name)}})};
  if (setup.base) apply_base_model(*setup.base, config, arguments);
  const double work = setup.options.online ? 0 : configure_schedule(config, statistics, schedule);
  std::erase_if(arguments.settings.items,
                [&](const Value& item) { return !setup.graph->root["params"][item.key]; });
  arguments.settings.set_item("varied", encode(config.augmentation));
  arguments.settings.set_item(
      "prepared", setup.has_derived_front_end() ? config.front_end_params : Value::map());
  arguments.settings.set_item("learn", encode(config.train_settings));
  erase_stated_settings(arguments.settings, setup.graph->root["nodes"]);
  arguments.settings.merge_items(setup.overrides);
  return {arguments, work};
}

RunOptions name_progress(RunOptions options, std::string_view trial) {
  if (options.on_training)
    options.on_training = [trial, report = options.on_training](Progress progress) {
      progress.trial = trial;
      report(progress);
    };
  return options;
}

Graph fit_model(const Graph& graph, std::span<Recording> recordings,
                const DatasetStatistics& statistics, const Arguments& arguments,
                const RunOptions& options) {
  for (Recording& recording : recordings)
    if (statistics.is_constant_between_events || statistics.class_statistics.has_constant_class())
      recording.enable_keep_constant();
  return run(expand(graph, arguments), recordings, {}, options).at(0);
}

}  // namespace avrflow
