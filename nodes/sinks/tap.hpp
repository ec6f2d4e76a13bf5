// Passes a stream to a Writer: a graph output, or the input of a `write` node.
#pragma once

#include "nodes/formats/writer.hpp"

namespace avrflow {

class Tap : public Node {
 public:
  explicit Tap(Writer& writer) : writer_(&writer) {}

  Shape prepare(const Context& context) override;
  void process(const Tick& tick) override;
  void flush_output() override;

 private:
  /// Runs `action`. On ClosedPipe, drops the writer if the job has other outputs, or else rethrows.
  template <class Action>
  void use_writer(Action action);

  /// The intervals that end in the tick, and any starts, in the order in which they became known.
  std::span<const Event> list_ended_intervals(const Tick& tick);

  Writer* writer_;
  bool has_intervals_ = false;
  std::vector<Event> intervals_;
  bool has_other_results_ = false;
  Clock clock_;
  std::vector<Event> events_;
  std::vector<Range> ignored_;
};

}  // namespace avrflow
