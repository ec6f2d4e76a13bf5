// Runs one stage: reads a block per input, computes the frames that are ready, buffers the rest.
#pragma once

#include "graphs/run/clone_pool.hpp"
#include "graphs/run/input_buffer.hpp"
#include "graphs/run/thread_pool.hpp"

namespace avrflow {

class NodeExecutor {
 public:
  /// Each of the `slot_count` slots holds the output blocks of one tick of a batch.
  NodeExecutor(Stage& stage, int slot_count);

  /// Connects the next input to `port` of `producer`, whose address must remain stable.
  void connect_input(NodeExecutor& producer, int port);
  /// Runs one tick of a node with inputs. An expensive tick is split over `thread_pool`, if any.
  /// With `allow_deferral` (pure nodes only), the caller must then call `run_deferred_work`.
  void process_block(int slot, ThreadPool* thread_pool, bool allow_deferral = false);
  /// Runs the work that `process_block` deferred for `slot`. Other slots may run concurrently.
  void run_deferred_work(int slot);
  /// Reads at most `max_frame_count` frames from a source. Returns whether the next read may block.
  bool read_source_block(int slot, Index max_frame_count);

  Stage& get_stage() const { return *stage_; }
  Index get_position() const { return position_; }
  bool has_ended() const { return ended_; }

  /// The time spent in this node, if the run is profiled.
  double elapsed_seconds = 0;

 private:
  struct WorkItem {
    Range frames;
    std::vector<Input> in;
    std::vector<Output> out;
  };
  struct Link {
    NodeExecutor* producer;
    int port;
    bool owns_headroom;  ///< True for the port's first consumer, which may use the headroom.
  };

  void open_output_blocks(int slot, Range frames);
  void close_output_blocks(int slot, Range frames);
  void fill_work_item(Range frames, WorkItem& work) const;
  void process_frames(Range frames, ThreadPool* thread_pool);

  Stage* stage_;
  std::vector<Link> links_;
  std::vector<InputBuffer> input_buffers_;
  std::vector<std::vector<Block>> slots_;  ///< By slot, then by port.
  std::vector<WorkItem> deferred_work_;    ///< By slot.
  std::vector<Block> pending_;             ///< By port: events whose order is not yet final.
  std::vector<Index> headroom_;            ///< By port.
  std::vector<Output> out_;
  std::vector<WorkItem> parts_;  ///< The per-thread parts of the current tick.
  ClonePool clones_;
  Index position_ = 0;
  bool ended_ = false;
};

}  // namespace avrflow
