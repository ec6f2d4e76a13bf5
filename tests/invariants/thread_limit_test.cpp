// Raises oneTBB's limit for all tests, so that they reach the flow graph on any number of cores.
#include <oneapi/tbb/global_control.h>

#include <latch>

#include "graphs/run/thread_pool.hpp"
#include "tests/catch.hpp"

namespace avrflow {
namespace {

constexpr int max_thread_count = 4;
const tbb::global_control thread_limit(tbb::global_control::max_allowed_parallelism,
                                       max_thread_count);

TEST_CASE("tests get concurrent threads on any number of cores") {
  ThreadPool pool(max_thread_count);
  REQUIRE(pool.get_thread_count() == max_thread_count);
  std::latch all_started(max_thread_count);
  pool.run_parallel_for(max_thread_count, [&](int /*index*/) { all_started.arrive_and_wait(); });
}

TEST_CASE("continuations run in order, and the first error is thrown") {
  ThreadPool pool(GENERATE(1, 3));
  std::vector<int> order;
  const auto run_task = [&](int index) -> ThreadPool::Continuation {
    if (index >= 700) fail("task {}", index);
    return [&order, index] { order.push_back(index); };
  };
  CHECK_THROWS_WITH(pool.run_ordered_tasks(1000, run_task), "task 700");
  std::vector<int> expected(700);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(order == expected);
}

}  // namespace
}  // namespace avrflow
