#include "graphs/run/graph_executor.hpp"
#include "graphs/tasks/detect/detect.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/recording/memory_reader.hpp"
#include "nodes/sinks/tap.hpp"

namespace avrflow {

struct Stream::State {
  /// The caller's context if there is one, else `own_context`, which has the stream's lifetime.
  CallContext* select_context() { return get_call_context() ? get_call_context() : &own_context; }

  FlatGraph graph;
  int channel_count = 0;
  std::shared_ptr<SignalView> pending_samples;
  CallContext own_context;
  std::optional<Recording> recording;
  Job job;
  ThreadPool thread_pool{1};
  Collector event_collector;
  std::optional<Plan> plan;
  std::optional<GraphExecutor> executor;
  std::vector<double> offsets;
  bool is_finished = false;
};

Stream::Stream(const Model& model, std::optional<double> rate, int channel_count,
               const std::vector<std::string>& select, const std::vector<double>& offsets) {
  if (channel_count == 0) channel_count = model.get_input().channels.value_or(1);
  if (rate && !(*rate >= 1e-9 && *rate <= 1e12))
    fail<UsageError>("invalid sample rate {}: {} must be from 1e-9 to 1e12", *rate,
                     Setting{"rate"});
  if (channel_count < 1 || channel_count > limits::max_channels)
    fail<UsageError>("channel_count is {}; expected 1 to {} channels", channel_count,
                     limits::max_channels);
  const auto pending = std::make_shared<SignalView>(SignalView{.channels = channel_count});
  state_ = std::make_unique<State>();
  State& state = *state_;
  state.graph = model.get_graph();
  state.channel_count = channel_count;
  state.pending_samples = pending;
  const CallScope call(state.select_context());
  Recording& recording = state.recording.emplace(
      "stream",
      [pending, offsets] {
        return std::make_unique<MemoryReader>(pending, std::vector<std::string>(), offsets);
      },
      RecordingOptions{rate, select});
  model.configure_recordings({&recording, 1});
  Plan& plan =
      state.plan.emplace(state.graph, state.job, create_recording_source(state.graph, recording));
  if (!plan.stages[0].offsets.empty()) state.offsets = offsets;
  plan.attach_sink(state.graph.outputs[0].second, std::make_unique<Tap>(state.event_collector));
  state.executor.emplace(plan, state.thread_pool);
}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

std::span<const Event> Stream::push(SignalView samples) {
  State& state = *state_;
  if (state.is_finished) fail("cannot push samples: the stream is finished");
  if (samples.channels != state.channel_count)
    fail("the stream has {} channels, but {} were pushed", state.channel_count, samples.channels);
  const CallScope call(state.select_context());
  state.event_collector.streams[0].events.clear();
  for (*state.pending_samples = samples; !state.pending_samples->range.empty();)
    if (!state.executor->process_next_batch()) throw Interrupted();
  return state.event_collector.streams[0].events;
}

std::span<const Event> Stream::push(std::span<const float> samples) {
  return push(SignalView{samples.data(), 0, 1, {0, std::ssize(samples)}});
}

std::span<const Event> Stream::finish() {
  State& state = *state_;
  const CallScope call(state.select_context());
  state.event_collector.streams[0].events.clear();
  while (!state.is_finished) state.is_finished = !state.executor->process_next_batch();
  return state.event_collector.streams[0].events;
}

void Stream::enable_starts() { state_->event_collector.includes_starts = true; }

const StreamType& Stream::get_type() const { return state_->event_collector.streams[0].type; }

int Stream::get_channel_count() const { return state_->channel_count; }

double Stream::get_offset(int channel) const {
  return channel < std::ssize(state_->offsets) ? state_->offsets[channel] : 0;
}

}  // namespace avrflow
