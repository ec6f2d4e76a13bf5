// A graph prepared for one recording: nodes constructed, stream types checked and delays summed.
#pragma once

#include "graphs/plan/flat_graph.hpp"
#include "nodes/contract/job.hpp"

namespace avrflow {

struct Stage {
  const FlatNode* spec = nullptr;
  Context context;
  std::unique_ptr<Node> node;
  Shape shape;
  /// The producer of each input, skipping passthrough nodes.
  std::vector<Wire> in;
  Ratio input_step;  ///< Recording samples per frame of the input signals.
  Ratio step;        ///< Recording samples per output frame, also for events and records.
  std::vector<double> offsets;  ///< What a source subtracts from its signal, as in StreamType.
  double delay = 0;  ///< The output up to sample n is final once sample n + delay has been read.

  /// A prepared copy of `node`, so that another thread can process a different range.
  std::unique_ptr<Node> clone_node() const;
};

class Plan {
 public:
  /// `recording_source` supplies the recording, and is null for a graph without inputs.
  /// Throws one error that lists every error. `flat_graph` and `job` must outlive the plan.
  Plan(const FlatGraph& flat_graph, Job& job, std::unique_ptr<Source> recording_source,
       int recording = 0, const std::string& record = "");

  /// Adds `sink`, a node without outputs, as a consumer of `wire`.
  void attach_sink(Wire wire, std::unique_ptr<Node> sink);

  const StreamType& get_stream_type(Wire wire) const {
    return stages[wire.node].shape.out[wire.port];
  }
  /// The stream that holds the data of `wire`, skipping passthrough nodes.
  Wire find_producer(Wire wire) const {
    return stages[wire.node].shape.passes ? stages[wire.node].in[wire.port] : wire;
  }

  const FlatGraph* graph;
  /// Stage i is node i of the graph; attached sinks follow.
  std::vector<Stage> stages;

 private:
  void add_stage(const FlatNode& spec, const std::vector<Wire>& in, std::unique_ptr<Node> node,
                 Context context);

  double buffered_sample_count_ = 0;
};

/// What the nodes downstream of the source at index `source` need from it.
Source::ConsumerProperties inspect_consumers(const Plan& plan, int source);

/// An empty source with the graph's declared input types, for validation without data. Where
/// neither the graph nor an argument gives the rate or the channels, it looks for ones that the
/// graph accepts.
std::unique_ptr<Source> create_declared_source(const FlatGraph& graph,
                                               std::optional<double> rate = {},
                                               std::optional<int> channels = {});

}  // namespace avrflow
