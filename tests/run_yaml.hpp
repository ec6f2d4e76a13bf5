// Runs a graph, given as text, on data in memory.
#pragma once

#include "graphs/plan/plan.hpp"
#include "graphs/run/run.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/math/random.hpp"

namespace avrflow::testing {

using Samples = std::vector<float>;

struct TestData {
  std::vector<Samples> channels;  ///< Called "a", "b" and so on.
  std::optional<double> rate;
  Labels labels{{"event"}};
  Index max_frames_per_read =
      0;              ///< If not 0, each read gives a random number of frames up to this.
  bool live = false;  ///< Whether the reader behaves like a pipe.
  bool keep_constant = false;

  Index size() const { return channels.empty() ? 0 : std::ssize(channels[0]); }
};

class TestDataReader : public SignalReader {
 public:
  explicit TestDataReader(const TestData& data) : data_(data) {
    for (char name = 'a'; channels_.size() < data.channels.size(); ++name)
      channels_.push_back({{name}, "", data.rate, data.size()});
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    Index frame_count = std::min(out.range.size(), data_.size() - position_);
    if (data_.max_frames_per_read)
      frame_count = std::min(frame_count, 1 + random_.draw_index(data_.max_frames_per_read));
    for (int c = 0; c < out.channels; ++c)
      std::copy_n(data_.channels[channel_indices[c]].begin() + position_, frame_count,
                  out[c].begin());
    position_ += frame_count;
    return frame_count;
  }

  bool is_live() const override { return data_.live; }

 private:
  const TestData& data_;
  Index position_ = 0;
  Random random_{1};
};

/// `data` must outlive the recording.
inline Recording create_test_recording(const TestData& data) {
  Recording recording("data", [&data] { return std::make_unique<TestDataReader>(data); });
  recording.set_labels(data.labels);
  if (data.keep_constant) recording.enable_keep_constant();
  return recording;
}

/// Runs the graph, and returns each complete output. A graph without inputs ignores `data`.
inline std::vector<Collected> run_yaml(const std::string& text, const TestData& data = {},
                                       const RunOptions& options = {.threads = 1}) {
  const FlatGraph graph = expand(parse_graph(text));
  std::vector<Collector> collectors(graph.outputs.size());
  std::vector<Writer*> writers(collectors.size());
  std::ranges::transform(collectors, writers.begin(),
                         [](Collector& collector) { return &collector; });
  Recording recording = create_test_recording(data);
  run(graph, {&recording, graph.inputs.empty() ? 0U : 1U}, writers, options);
  std::vector<Collected> outputs(collectors.size());
  std::ranges::transform(collectors, outputs.begin(),
                         [](auto& collector) { return collector.streams.at(0); });
  return outputs;
}

/// A graph that is ready to run on `data`, which must outlive it.
struct PlannedGraph {
  PlannedGraph(const std::string& text, const TestData& data)
      : graph(expand(parse_graph(text))),
        recording(create_test_recording(data)),
        plan(graph, job, create_recording_source(graph, recording)) {}

  FlatGraph graph;
  Recording recording;
  Job job;
  Plan plan;
};

/// Returns the YAML of a graph with these `nodes` and `outputs`, and inputs `signal` and `truth`.
inline std::string format_test_graph(const std::string& nodes, const std::string& outputs = "it") {
  return fmt::format(
      "inputs: {{signal: {{}}, truth: {{kind: events}}}}\nnodes: {{{}}}\noutputs: [{}]\n", nodes,
      outputs);
}

/// Runs the signal of `data` through one `node`, such as "fir, taps: [1, 2]".
inline Collected run_single_node(const std::string& node, const TestData& data) {
  return run_yaml(format_test_graph("it: {in: signal, use: " + node + "}"), data).at(0);
}

inline Samples create_noise(Index size, std::uint64_t seed = 1) {
  Random random(seed);
  Samples samples(size);
  for (float& sample : samples) sample = static_cast<float>(random.draw_normal());
  return samples;
}

/// Returns `samples` with the ranges in `gaps` set to missing, clipped to the signal's length.
inline Samples insert_gaps(Samples samples, const std::vector<Range>& gaps) {
  for (const Range gap : gaps)
    for (Index i = gap.begin; i < std::min(gap.end, std::ssize(samples)); ++i) samples[i] = missing;
  return samples;
}

}  // namespace avrflow::testing
