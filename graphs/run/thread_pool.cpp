#include "graphs/run/thread_pool.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <mutex>

#ifdef __SSE__
#include <xmmintrin.h>
#include "graphs/run/cpu_quota.hpp"
#endif

namespace avrflow {
namespace {

#ifdef __SSE__
constexpr unsigned long flush_denormals = 0x8040;
unsigned long get_float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned long mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr unsigned long flush_denormals = 1UL << 24;
unsigned long get_float_mode() {
  unsigned long mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(unsigned long mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr unsigned long flush_denormals = 0;
unsigned long get_float_mode() { return 0; }
void set_float_mode(unsigned long /*mode*/) {}
#endif

/// The core count, unless the program has set another limit through tbb::global_control.
int get_max_thread_count() {
  return static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

int get_cpu_quota() {
  static const int core_count = read_cpu_quota().value_or(INT_MAX);
  return core_count;
}

}  // namespace

struct ThreadPool::Arena {
  tbb::task_arena tbb;
};

ThreadPool::ThreadPool(int thread_count)
    : thread_count_(thread_count == 1 ? 1
                                      : std::min(thread_count ? thread_count : get_cpu_quota(),
                                                 get_max_thread_count())),
      arena_(new Arena{tbb::task_arena(thread_count_)}) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::execute_in_arena(const std::function<void()>& work) { arena_->tbb.execute(work); }

void ThreadPool::run_parallel_for(int task_count, const std::function<void(int)>& task) {
  const NoDenormals mode;
  if (thread_count_ == 1 || task_count <= 1) {
    for (int i = 0; i < task_count; ++i) task(i);
    return;
  }
  CallContext* const context = get_call_context();
  std::mutex mutex;
  std::atomic<int> next_index = 0;
  std::atomic<int> first_failed_index = task_count;
  std::exception_ptr error;
  const auto run_tasks = [&](int /*thread*/) {
    const TaskScope scope(context);
    for (int i = next_index++; i < first_failed_index; i = next_index++) {
      try {
        task(i);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (i > first_failed_index) return;
        first_failed_index = i;
        error = std::current_exception();
      }
    }
  };
  arena_->tbb.execute(
      [&] { tbb::parallel_for(0, std::min(task_count, thread_count_), run_tasks); });
  if (error) std::rethrow_exception(error);
}

void ThreadPool::run_ordered_tasks(int task_count, const std::function<Continuation(int)>& task) {
  if (thread_count_ == 1) return run_parallel_for(task_count, [&](int index) { task(index)(); });
  // The maximum number of tasks that may be started while an earlier one is unfinished.
  const int max_pending_count = 256 * thread_count_;
  CallContext* const context = get_call_context();
  int next_index = 0;
  const auto issue_index = [&](tbb::flow_control& control) {
    if (next_index == task_count) control.stop();
    return next_index++;
  };
  const auto run_task = [&](int index) -> Continuation {
    const TaskScope scope(context);
    try {
      return task(index);
    } catch (...) {
      return [error = std::current_exception()] { std::rethrow_exception(error); };
    }
  };
  const auto run_continuation = [&](const Continuation& continuation) {
    const TaskScope scope(context);
    continuation();
  };
  using enum tbb::filter_mode;
  execute_in_arena([&] {
    tbb::parallel_pipeline(
        max_pending_count,
        tbb::make_filter<void, int>(serial_in_order, issue_index) &
            tbb::make_filter<int, Continuation>(parallel, run_task) &
            tbb::make_filter<Continuation, void>(serial_in_order, run_continuation));
  });
}

NoDenormals::NoDenormals() : saved_mode_(get_float_mode()) {
  set_float_mode(saved_mode_ | flush_denormals);
}

NoDenormals::~NoDenormals() { set_float_mode(saved_mode_); }

}  // namespace avrflow
