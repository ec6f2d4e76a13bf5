// The thread pool of one job. Threads start on first use, so a short job has no start-up cost.
#pragma once

#include <functional>
#include <memory>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {

class ThreadPool {
 public:
  /// A `thread_count` of 0 means one thread per core, within any CPU quota.
  explicit ThreadPool(int thread_count);
  ~ThreadPool();

  int get_thread_count() const { return thread_count_; }
  /// Runs `work` in this pool's arena, so that the oneTBB tasks it starts use these threads.
  void execute_in_arena(const std::function<void()>& work);
  /// Starts task(0) to task(task_count - 1) in order. Rethrows the error with the lowest index.
  void run_parallel_for(int task_count, const std::function<void(int)>& task);

  /// The second part of a task, which runs after the continuations of all earlier tasks.
  using Continuation = std::function<void()>;
  /// Runs task(0) to task(task_count - 1) in parallel, and their continuations serially in order.
  void run_ordered_tasks(int task_count, const std::function<Continuation(int)>& task);

 private:
  struct Arena;
  int thread_count_;
  std::unique_ptr<Arena> arena_;
};

/// Scope guard that flushes denormals to 0 on this thread: they are about 100 times slower.
class NoDenormals {
 public:
  NoDenormals();
  NoDenormals(const NoDenormals&) = delete;
  NoDenormals& operator=(const NoDenormals&) = delete;
  ~NoDenormals();

 private:
  unsigned long saved_mode_ = 0;
};

/// Scope guard for a task on any thread: installs the caller's context and flushes denormals.
class TaskScope {
 public:
  explicit TaskScope(CallContext* context) : call_(context) {}

 private:
  CallScope call_;
  NoDenormals float_mode_;
};

}  // namespace avrflow
