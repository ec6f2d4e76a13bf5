#include "graphs/tasks/train/statistics/recording_statistics.hpp"

#include "graphs/run/run.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/train/statistics/constant_runs.hpp"

namespace avrflow {

namespace {

class SignalCallback : public Writer {
 public:
  explicit SignalCallback(std::function<void(SignalView)> callback)
      : callback_(std::move(callback)) {}

  StreamType type;

  void begin_recording(const StreamType& stream_type, const std::string& /*record*/) override {
    type = stream_type;
  }
  void write_block(const Input& block) override { callback_(block.signal); }
  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}

 private:
  std::function<void(SignalView)> callback_;
};

void add_to_meters(SignalView signal, std::vector<AmplitudeMeter>& meters) {
  for (int c = 0; c < signal.channels; ++c) meters[c].add_samples(signal[c]);
}

}  // namespace

RecordingStatistics measure_recording(Recording& recording, Duration tolerance) {
  static const FlatGraph statistics_graph = expand(parse_graph(R"(
inputs: {signal: {}, truth: {kind: events}}
nodes:
  level: {use: normalise, in: signal, span: 8192, compress: true}
  marked: {use: marks, in: truth, starts: true}
  both: {use: combine, in: [level, marked]}
  slope: {use: fir, in: signal, taps: [1, -1], ahead: 0}
outputs: [truth, both, signal, slope])"));
  RecordingStatistics statistics{recording.get_rate()};
  if (const Labels& labels = recording.get_labels(); !labels.events.empty())
    statistics.classes = labels.classes;
  const std::size_t channel_count = recording.get_selected_channels().size();
  statistics.channels.resize(channel_count);
  if (recording.is_live()) return statistics;

  EventShapes shapes(Clock{statistics.rate}.whole_frames(tolerance));
  ConstantRuns constant_runs;
  std::vector<AmplitudeMeter> levels(channel_count);
  std::vector<AmplitudeMeter> slopes(channel_count);
  Collector labels;
  SignalCallback marked_signal([&](SignalView block) { shapes.add_samples(block); });
  SignalCallback signal([&](SignalView block) {
    statistics.sample_count += block.range.size();
    constant_runs.add_samples(block);
    add_to_meters(block, levels);
  });
  SignalCallback slope([&](SignalView block) { add_to_meters(block, slopes); });
  Recording unmasked = recording.create_slice(recording.get_extent());
  unmasked.enable_keep_constant();
  recording.close_reader();
  // The block size is fixed, because it affects the rounding of the sums.
  run(statistics_graph, {&unmasked, 1}, {&labels, &marked_signal, &signal, &slope},
      {.threads = 1, .block = 8192});
  throw_if_cancelled();

  statistics.labels = std::move(labels.streams.at(0).events);
  sort_events(statistics.labels);
  statistics.class_statistics =
      ClassStatistics::measure_labels(statistics.labels, labels.streams[0].type.names,
                                      Clock{statistics.rate}.whole_frames(tolerance),
                                      recording.has_interval_labels(), constant_runs);
  statistics.constant_baseline_label_count = constant_runs.count_preceded_labels(statistics.labels);
  statistics.constant_sample_count = constant_runs.get_sample_count();
  for (std::size_t c = 0; c < shapes.get_shapes().size(); ++c) {
    statistics.channels[c] = {levels[c].get_amplitude(), slopes[c].get_amplitude(),
                              shapes.get_shapes()[c]};
    statistics.channels[c].level.mean += signal.type.get_offset(static_cast<int>(c));
  }
  return statistics;
}

}  // namespace avrflow
