#include "graphs/tasks/detect/detect.hpp"

namespace avrflow {

void Detector::detect(std::span<Recording> recordings, Writer& writer, const RunOptions& options,
                      ModelOutput output) const {
  const CallScope call;
  std::optional<FlatGraph> rewired;
  if (output != ModelOutput::events)
    rewired.emplace(get_graph()).outputs.at(0).second = get_output(output);
  configure_recordings(recordings);
  run(rewired ? *rewired : get_graph(), recordings, {&writer}, options);
}

Collected Detector::detect(Recording recording, const RunOptions& options,
                           ModelOutput output) const {
  const CallScope call;
  // For shorter recordings, starting the worker threads costs more time than it saves.
  constexpr Index min_parallel_sample_count = 1 << 16;
  RunOptions adjusted = options;
  if (recording.get_channels().at(0).sample_count.value_or(min_parallel_sample_count) <
      min_parallel_sample_count)
    adjusted.threads = 1;
  Collector collector;
  detect({&recording, 1}, collector, adjusted, output);
  if (collector.streams.empty()) throw Interrupted();
  return std::move(collector.streams[0]);
}

std::vector<Event> Detector::detect(std::span<const float> samples, std::optional<double> rate,
                                    const RunOptions& options) const {
  const SignalView signal{samples.data(), 0, 1, {0, std::ssize(samples)}};
  return detect(Recording(signal, rate), options).events;
}

}  // namespace avrflow
