#include "graphs/tasks/train/setup.hpp"

#include <set>
#include "graphs/model/channels.hpp"
#include "nodes/math/risk/matching.hpp"

namespace avrflow {

namespace {

void check_compatible_recording(Recording& recording, Recording& first) {
  if (recording.get_selected_channels().size() != first.get_selected_channels().size())
    fail(SourceLocation{recording.get_path()},
         "the recording has the channels {}, but {} has {}; choose with {}",
         join_names(recording.get_selected_channel_names()), first.get_path(),
         join_names(first.get_selected_channel_names()), Setting{"channels"});
  if (recording.get_rate().has_value() != first.get_rate().has_value())
    fail(SourceLocation{(recording.get_rate() ? first : recording).get_path()},
         "the recording has no sample rate, but other recordings have one; set {}",
         Setting{"rate"});
}

void check_tolerance(Recording& recording, Duration tolerance) {
  const Clock clock{recording.get_rate()};
  if (get_tolerance_samples(clock, tolerance) == 0 && tolerance.amount > 0 &&
      clock.convert_to_frames(tolerance) < 0.5)
    fail(SourceLocation{recording.get_path()},
         "the tolerance of {:g} s is {:.2g} samples at the recording's rate of {:g} Hz; check {} "
         "and {}, or set {} for exact labels",
         tolerance.amount, clock.convert_to_frames(tolerance), clock.rate.value_or(0),
         Setting{"rate"}, Setting{"time_unit"}, Setting{"tolerance", "0"});
}

Graph load_training_graph(const std::string& name) {
  // A file or directory named `train` must not replace the default.
  Graph graph = name == "train" ? find_shipped_graph(name) : load_graph(name);
  for (const char* const node : {"varied", "prepared", "learn"})
    if (!graph->root["nodes"][node])
      fail(graph->root.location,
           "a training graph needs the node \"{}\"; avrflow nodes train shows the default graph",
           node);
  return graph;
}

/// The rate that the user or the graph states, or else that of most samples; that of the first
/// recording if none has been read.
std::optional<double> find_model_rate(const TrainingSetup& setup) {
  for (const Value& rate : {setup.overrides["rate"], setup.graph->root["inputs"]["signal"]["rate"]})
    if (rate && !rate.text.starts_with('$')) return decode_as<double>(rate);
  const auto& recordings = setup.recording_statistics;
  std::map<std::optional<double>, Index> sample_counts{{recordings[0].rate, 1}};
  for (const RecordingStatistics& recording : recordings)
    sample_counts[recording.rate] += recording.sample_count;
  return std::ranges::max_element(sample_counts, {}, [](auto& entry) { return entry.second; })
      ->first;
}

void separate_overrides(TrainingSetup& setup) {
  setup.fixed_candidate = take_item(setup.overrides, "candidate");
  setup.final_overrides = setup.overrides;
  if (Value learn = setup.overrides["learn"]) {
    for (const char* const key : {"steps", "passes", "first_step", "validate", "save"})
      take_item(learn, key);
    setup.overrides.set_item("learn", learn);
  }
}

void measure_recordings(TrainingSetup& setup) {
  std::set<std::string> classes;
  for (Recording& recording : setup.recordings) {
    if (setup.options.intervals) recording.enable_intervals();
    check_compatible_recording(recording, setup.recordings[0]);
    check_tolerance(recording, setup.options.tolerance);
    const auto& statistics = setup.recording_statistics.emplace_back(
        measure_recording(recording, setup.options.tolerance));
    classes.insert(statistics.classes.begin(), statistics.classes.end());
  }
  setup.classes = setup.options.classes && !classes.empty()
                      ? std::vector(classes.begin(), classes.end())
                      : std::vector<std::string>{"event"};
  std::vector<const RecordingStatistics*> all_statistics;
  all_statistics.reserve(setup.recordings.size());
  for (const RecordingStatistics& statistics : setup.recording_statistics)
    all_statistics.push_back(&statistics);
  setup.statistics =
      summarise_recordings(all_statistics, find_model_rate(setup), setup.options.classes);
}

}  // namespace

Value take_item(Value& map, const std::string& key) {
  Value item = map[key];
  std::erase_if(map.items, [&](const Value& other) { return other.key == key; });
  return item;
}

Params TrainOptions::params() {
  return {
      param("tolerance", tolerance,
            "The maximum distance between a label and its event, such as 50ms.")
          .require_integer_samples()
          .required(),
      param("cost", cost, "The error costs in the average risk."),
      param("classes", classes, "Train one output per label class, instead of one for all labels."),
      param("intervals", intervals,
            "Learn the labels' starts and ends. The tolerance is how far each may be off."),
      param("loss", loss,
            "The loss to minimise; several run in sequence, for equal numbers of steps."),
      param("seed", seed, "The random seed; the same seed gives a bit-identical model.")
          .at_least(0),
      param("effort", effort, "A multiplier for the training time.").between(0.001, 1e4),
      param("look_ahead", look_ahead,
            "The maximum look-ahead: how much later signal a detection may depend on."),
      param("noise", noise, "Noise recordings to add to the signal during training."),
      param("online", online, "Train in one pass, in stream order; always on for a pipe."),
      param(
          "graph", graph,
          "The training graph, a file or a shipped one. Settings that it states are not derived."),
  };
}

TrainingSetup load_training_data(std::vector<Recording> recordings, const Training& training) {
  if (recordings.empty()) fail<UsageError>("training needs at least one recording");
  TrainingSetup setup{std::move(recordings), training.options, training.settings,
                      load_training_graph(training.options.graph)};
  TrainOptions& options = setup.options;
  separate_overrides(setup);
  if (training.from) {
    if (!setup.has_derived_front_end())
      fail<UsageError>("{} keeps that model's front end, so it cannot be replaced; omit {}",
                       Setting{"from"},
                       setup.overrides["front"] ? Setting{"set", "front"} : Setting{"graph"});
    choose_channels(setup.base.emplace(training.from).get_input(), setup.recordings);
    const bool has_classes = setup.base->classes().size() > 1;
    if (options.look_ahead || (options.classes && !has_classes))
      fail<UsageError>(
          "{} keeps that model's classes and delay, so {} and {} have no effect; omit them",
          Setting{"from"}, Setting{"classes"}, Setting{"look_ahead"});
    if (options.intervals && !setup.base->has_intervals())
      fail<UsageError>("{} keeps that model's point events; omit {} or {}", Setting{"from"},
                       Setting{"from"}, Setting{"intervals"});
    options.classes = has_classes;
    options.intervals = setup.base->has_intervals();
  } else {
    align_channels(setup.recordings);
  }
  measure_recordings(setup);
  if (const Value& online = setup.overrides["learn"]["online"])
    options.online |= decode_as<bool>(online);
  options.online |= std::ranges::any_of(setup.recordings, &Recording::is_live);
  if (options.online && options.effort != 1)
    fail<UsageError>("{} has no effect on online training, which makes one pass",
                     Setting{"effort"});
  if (setup.statistics.label_count == 0 && !options.online)
    fail("cannot train: no label lies inside the recordings");
  return setup;
}

}  // namespace avrflow
