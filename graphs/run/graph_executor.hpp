// Runs a plan in batches of ticks. Every edge carries one block per tick, possibly empty, so no
// join waits for data and memory is bounded. Files give full batches, a live pipe partial ones.
#pragma once

#include <deque>

#include "graphs/run/node_executor.hpp"
#include "graphs/run/run.hpp"

namespace avrflow {

class GraphExecutor {
 public:
  /// A `requested_block_size` of 0 means automatic. `plan` and `thread_pool` must outlive this.
  GraphExecutor(Plan& plan, ThreadPool& thread_pool, Index requested_block_size = 0,
                bool is_profiled = false);
  GraphExecutor(const GraphExecutor&) = delete;
  GraphExecutor& operator=(const GraphExecutor&) = delete;

  /// Reads and processes the available input, up to one batch. Returns false at end of stream.
  bool process_next_batch();
  /// The frame count read by the slowest active source, or by the longest once all have ended.
  Index get_position() const;
  void add_node_times(Profile& profile) const;

 private:
  struct Pipeline;

  /// Returns whether another tick can be added to the batch.
  bool read_sources(int slot);
  void process_node_block(NodeExecutor& node_executor, int slot, ThreadPool* thread_pool,
                          bool allow_deferral = false);

  ThreadPool& thread_pool_;
  int slot_count_;  ///< The ticks that can be in progress at once.
  Index block_size_;
  Index min_parallel_sample_count_;  ///< A shorter stream never starts a thread.
  bool is_profiled_;
  bool is_live_ = false;
  std::deque<NodeExecutor> node_executors_;  ///< One for each stage.
  std::vector<NodeExecutor*> sources_;
  std::vector<NodeExecutor*> non_sources_;  ///< In topological order.
};

}  // namespace avrflow
