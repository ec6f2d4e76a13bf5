// The node interface. The runtime buffers, pads and aligns, so nodes handle no queues or threads.
//
// Invariant: a node's output is bit-identical for every partition of its stream into ticks.
#pragma once

#include <memory>

#include "nodes/contract/param.hpp"
#include "nodes/contract/stream.hpp"

namespace avrflow {

class Job;

/// The argument of Node::prepare. Nodes are instantiated anew for each recording.
struct Context {
  std::vector<StreamType> in;  ///< In port order. All input signals share one clock.
  Job& job;
  std::string name;        ///< The node's name, unique in the graph.
  int recording = 0;       ///< The index of the recording in the job.
  std::string record;      ///< The name of the recording.
  bool in_pieces = false;  ///< An upstream node sets Shape::cuts.
};

/// The effect on a node's outputs of adding a constant to its input signals.
enum class OffsetEffect {
  arbitrary,
  preserved,  ///< The output signals change by a constant.
  removed,    ///< The outputs do not change.
};

/// The result of Node::prepare: the output types, and the input context that they require.
///
/// Output frame j is aligned with input frame i = floor(j * hop), and requires input frames i -
/// before to i + after. For a node without input signals, frames are recording samples.
struct Shape {
  std::vector<StreamType> out;
  Index before = 0;
  Index after = 0;
  Ratio hop;
  /// Maximum distance by which an output event or ignored range precedes the tick's first frame.
  Index lag = 0;
  /// If false, `before` and `after` apply only to input signals, and do not delay input events.
  bool reaches_events = true;
  /// A pure node outputs only signals and is stateless, so the runtime may clone it and process
  /// ranges in any order. Other nodes receive consecutive ranges, starting at frame 0.
  bool pure = false;
  /// Output i is input i with a different type, so `process` is never called.
  bool passes = false;
  /// Gaps in the output represent recording boundaries, at which adaptive nodes reset their state.
  bool cuts = false;
  double cost = 0;  ///< Approximate multiply-adds per output frame.
  OffsetEffect offset_effect = OffsetEffect::arbitrary;
  /// Positions in its records are mapped by Clock::get_sample, so the source may skip a long gap.
  bool maps_positions = false;
  /// It measures time across gaps, so the source must not skip any.
  bool needs_gaps = false;

  bool is_context_applied(const StreamType& in) const { return reaches_events || in.has_samples(); }
};

/// One input, covering the tick's frames and the context that the node's Shape requests.
struct Input {
  SignalView signal;                ///< Missing before the recording's start and after its end.
  std::span<const Event> events;    ///< Without context, each event appears in one tick.
  std::span<const Range> ignored;   ///< May extend past the tick, or be clipped to it.
  std::span<const double> records;  ///< Unless the node is a sink, `events` has one for each row.
  /// The intervals that overlap the tick and its context, sorted by start; `events` has their
  /// starts. A length that extends past the context may be Event::open_length or the true one.
  std::span<const Event> intervals;
};

/// One output. A node fills the signal, and appends to the others.
struct Output {
  SignalSpan signal;
  std::vector<Event>* events = nullptr;  ///< In any order.
  std::vector<Range>* ignored = nullptr;
  std::vector<double>* records = nullptr;
};

struct Tick {
  Range frames;
  std::span<const Input> in;
  std::span<const Output> out;
  bool last = false;  ///< The final tick; only it may have no frames.
};

/// Marks the union of the inputs' ignored ranges as ignored in output 0.
inline void propagate_ignored_ranges(const Tick& tick, Ratio step = {}) {
  const Range samples{step.scale_index_ceil(tick.frames.begin),
                      step.scale_index_ceil(tick.frames.end)};
  for (const Input& in : tick.in)
    for (const Range range : in.ignored)
      if (const Range overlap = range.clip_to_range(samples); !overlap.empty())
        tick.out[0].ignored->push_back(overlap);
}

class Node {
 public:
  virtual ~Node() = default;
  virtual Params params() { return {}; }
  /// Throws if the inputs are incompatible with the parameters. Must not write files.
  virtual Shape prepare(const Context& context) = 0;
  virtual void process(const Tick& /*tick*/) {}
  /// Flushes buffered output. Called before the runtime blocks on a live source.
  virtual void flush_output() {}
};

/// A node without inputs. Its frames are recording samples.
class Source : public Node {
 public:
  struct SupplyResult {
    Index frame_count = 0;
    bool has_ended = false;
    bool is_live = false;  ///< The next call may block, so these frames must be processed first.
  };

  /// Properties of the set of nodes and outputs that consume the source's signal.
  struct ConsumerProperties {
    bool process_signal = false;  ///< If false, the signal is only copied to outputs.
    bool ignore_offset = true;    ///< No result depends on a constant offset.
    bool accept_skips = true;     ///< No result needs every sample of a gap.
  };

  /// Called once, before `supply_frames`. Returns the offsets it subtracts (StreamType::offsets).
  virtual std::vector<double> adapt_to_consumers(ConsumerProperties /*consumers*/) { return {}; }
  /// Outputs the available prefix of `frames`, which may be empty.
  virtual SupplyResult supply_frames(Range frames, std::span<const Output> out) = 0;
};

struct Port {
  std::string name;
  std::vector<Kind> kinds;  ///< The stream kinds that it accepts or produces.
  bool many = false;        ///< Variadic: accepts a list of streams. Must be the only input port.
};

/// A node's role in a model. Tasks identify a model's nodes by role, never by type name.
enum class NodeRole {
  other,
  network_input,  ///< A stateless step that is exported with the network that follows it.
  network,        ///< Its parameters are NetworkSettings.
  decoder,        ///< Converts scores to events. Its parameter `level` is the threshold.
  scorer,         ///< Compares the events of its first input with labels.
  trainer,
};

/// One entry of the catalogue.
struct NodeType {
  std::string name;
  std::string purpose;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  ///< A reference without a port name selects the first.
  std::function<std::unique_ptr<Node>()> make;
  /// The node is omitted from saved models, where input i replaces its output i.
  bool training_only = false;
  NodeRole role = NodeRole::other;
  /// It reads or writes intervals. Otherwise the node receives a stream of intervals as point
  /// events at their starts.
  bool handles_intervals = false;
  /// Its output events are new ones, not its input events filtered or moved.
  bool derives_events = false;
};

/// Registers a user-defined node type. Call it before any graph is loaded.
void register_node(NodeType type);

template <class T>
std::unique_ptr<Node> make() {
  return std::make_unique<T>();
}

}  // namespace avrflow
