#include "graphs/run/graph_executor.hpp"

#include <oneapi/tbb/flow_graph.h>

#include <chrono>
#include <utility>

namespace avrflow {
namespace {

constexpr int ticks_per_batch = 128;
constexpr int max_slot_count = 16;

/// If `requested_block_size` is 0, selects a size at which one tick's blocks fit in a core's cache.
Index select_block_size(const Plan& plan, Index requested_block_size) {
  double values_per_sample = 1;
  for (const Stage& stage : plan.stages)
    for (const StreamType& type : stage.shape.out)
      if (type.has_samples() && !stage.shape.passes)
        values_per_sample += type.width() / type.clock.step.get_value();
  const double max_block_size = (requested_block_size ? 1 << 22 : 1 << 17) / values_per_sample;
  if (requested_block_size)
    return std::clamp<Index>(static_cast<Index>(max_block_size), 1, requested_block_size);
  // With many channels, copying the history for each short block costs more than cache misses do.
  const double min_block_size = std::clamp(4 * max_block_size, 1.0, 4096.0);
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::max(max_block_size, min_block_size))));
}

/// The samples that one thread processes during thread start-up (about 1 ms), at most one block.
Index compute_min_parallel_sample_count(const Plan& plan, Index block_sample_count) {
  double cost_per_sample = 1;
  for (const Stage& stage : plan.stages)
    cost_per_sample += stage.shape.cost / stage.step.get_value();
  return std::min(block_sample_count, static_cast<Index>(5e7 / cost_per_sample));
}

template <class Work>
void run_timed(bool enabled, double& seconds, Work work) {
  if (!enabled) return work();
  const auto start = std::chrono::steady_clock::now();
  work();
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

/// The oneTBB flow graph: a ring through the sources and then each node, in topological order. Its
/// messages are tick numbers. A finished tick starts the next one in its slot, so that the slot's
/// blocks tend to stay in one core's cache.
struct GraphExecutor::Pipeline {
  using Step = tbb::flow::function_node<int, int>;
  using Entry = tbb::flow::multifunction_node<int, std::tuple<int>>;

  explicit Pipeline(GraphExecutor& owner)
      : executor(owner),
        entry(graph, tbb::flow::serial,
              [this](int /*finished_tick*/, auto& ports) { start_tick(std::get<0>(ports)); }) {
    for (NodeExecutor* const node : executor.non_sources_) {
      const bool is_deferred = node->get_stage().shape.pure && !executor.is_profiled_;
      append_step(tbb::flow::serial, [=, this](int slot) {
        executor.process_node_block(*node, slot, &executor.thread_pool_, is_deferred);
      });
      if (!is_deferred) continue;
      append_step(tbb::flow::unlimited, [=](int slot) { node->run_deferred_work(slot); });
      auto& sequencer =
          sequencers.emplace_back(graph, [](int tick) { return static_cast<std::size_t>(tick); });
      make_edge(*std::exchange(tail, &sequencer), sequencer);
    }
    make_edge(*tail, entry);
  }

  void append_step(std::size_t concurrency, const auto& process_slot) {
    Step& step = steps.emplace_back(
        graph, concurrency, [=, this, &next_tick = next_ticks.emplace_back()](int message) {
          // Messages can overtake each other as they leave a serial step, so those only count
          // ticks.
          const int tick = concurrency == tbb::flow::serial ? next_tick++ : message;
          const TaskScope scope(context);
          process_slot(tick % executor.slot_count_);
          return tick;
        });
    make_edge(*std::exchange(tail, &step), step);
  }

  void start_tick(auto& port) {
    if (!has_more || tick_count == ticks_per_batch) return;
    const CallScope scope(context);
    try {
      if (tick_count > 0) has_more = executor.read_sources(tick_count % executor.slot_count_);
      port.try_put(tick_count++);
    } catch (...) {
      // The blocks before a faulty one are still processed, as on one thread.
      read_error = std::current_exception();
      has_more = false;
    }
  }

  /// The first tick's sources must have been read.
  void run_batch() {
    for (int slot = 0; slot < executor.slot_count_; ++slot) entry.try_put(0);
    graph.wait_for_all();
    if (read_error) std::rethrow_exception(read_error);
  }

  GraphExecutor& executor;
  CallContext* context = get_call_context();
  int tick_count = 0;
  bool has_more = true;
  std::exception_ptr read_error;
  tbb::flow::graph graph;
  Entry entry;
  tbb::flow::sender<int>* tail = &tbb::flow::output_port<0>(entry);
  std::deque<int> next_ticks;
  std::deque<Step> steps;
  std::deque<tbb::flow::sequencer_node<int>> sequencers;
};

GraphExecutor::GraphExecutor(Plan& plan, ThreadPool& thread_pool, Index requested_block_size,
                             bool is_profiled)
    : thread_pool_(thread_pool),
      slot_count_(thread_pool.get_thread_count() == 1
                      ? 1
                      : std::min(thread_pool.get_thread_count() + 1, max_slot_count)),
      block_size_(select_block_size(plan, requested_block_size)),
      // An explicit block size enables threads from sample 0; the invariance tests rely on this.
      min_parallel_sample_count_(
          requested_block_size ? 0 : compute_min_parallel_sample_count(plan, block_size_)),
      is_profiled_(is_profiled) {
  for (Stage& stage : plan.stages) {
    NodeExecutor& node_executor = node_executors_.emplace_back(stage, slot_count_);
    if (!stage.node || stage.shape.passes) continue;
    (stage.in.empty() ? sources_ : non_sources_).push_back(&node_executor);
    for (const Wire wire : stage.in)
      node_executor.connect_input(node_executors_[wire.node], wire.port);
  }
}

Index GraphExecutor::get_position() const {
  Index min_active_position = std::numeric_limits<Index>::max();
  Index max_position = 0;
  for (const NodeExecutor* const source : sources_) {
    if (!source->has_ended())
      min_active_position = std::min(min_active_position, source->get_position());
    max_position = std::max(max_position, source->get_position());
  }
  return std::min(min_active_position, max_position);
}

bool GraphExecutor::read_sources(int slot) {
  const NoDenormals mode;
  // No source runs more than a block ahead of another, which bounds the buffering at a join.
  const Index limit = get_position() + block_size_;
  for (NodeExecutor* const source : sources_)
    run_timed(is_profiled_, source->elapsed_seconds, [&] {
      is_live_ |= source->read_source_block(
          slot, std::clamp<Index>(limit - source->get_position(), 0, block_size_));
    });
  return !is_live_ && !std::ranges::all_of(sources_, &NodeExecutor::has_ended);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it modifies an owned NodeExecutor.
void GraphExecutor::process_node_block(NodeExecutor& node_executor, int slot,
                                       ThreadPool* thread_pool, bool allow_deferral) {
  const NoDenormals mode;
  run_timed(is_profiled_, node_executor.elapsed_seconds,
            [&] { node_executor.process_block(slot, thread_pool, allow_deferral); });
}

bool GraphExecutor::process_next_batch() {
  is_live_ = false;
  const bool has_more = read_sources(0);
  const bool is_single_threaded =
      thread_pool_.get_thread_count() == 1 || get_position() < min_parallel_sample_count_;
  // With a single tick or a single thread nothing can overlap, so avoid the task overhead.
  if (has_more && !is_single_threaded)
    thread_pool_.execute_in_arena([this, context = get_call_context()] {
      const CallScope scope(context);
      Pipeline(*this).run_batch();
    });
  else
    for (NodeExecutor* const node_executor : non_sources_)
      process_node_block(*node_executor, 0, is_single_threaded ? nullptr : &thread_pool_);

  if (is_live_)
    for (NodeExecutor* const node_executor : non_sources_)
      node_executor->get_stage().node->flush_output();
  if (!std::ranges::all_of(sources_, &NodeExecutor::has_ended)) return true;
  if (!std::ranges::all_of(non_sources_, &NodeExecutor::has_ended))
    fail("internal error: a node did not reach end of stream after all sources ended");
  return false;
}

void GraphExecutor::add_node_times(Profile& profile) const {
  for (const NodeExecutor& node_executor : node_executors_)
    if (node_executor.elapsed_seconds > 0)
      profile[node_executor.get_stage().context.name] += node_executor.elapsed_seconds;
}

}  // namespace avrflow
