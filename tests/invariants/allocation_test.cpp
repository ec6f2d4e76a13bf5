// No node allocates in its steady state. This counts `new`, and so all the standard containers.
#include <cstdlib>

#include "graphs/run/graph_executor.hpp"
#include "tests/catch.hpp"
#include "tests/invariants/cases.hpp"

namespace {
thread_local long allocation_count = 0;
}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*unused*/) noexcept {
  ++allocation_count;
  return std::malloc(std::max<std::size_t>(size, 1));
}

void* operator new(std::size_t size) {
  if (void* const memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

// The network's buffers are over-aligned.
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocation_count;
  const auto boundary = static_cast<std::size_t>(alignment);
  if (void* const memory = std::aligned_alloc(boundary, (size / boundary + 1) * boundary))
    return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*unused*/) noexcept { std::free(memory); }

namespace avrflow::testing {
namespace {

TEST_CASE("no node allocates in its steady state") {
  const NodeCase node_case = GENERATE(
      filter([](const NodeCase& c) { return !c.is_multi_pass; }, from_range(list_node_cases())));
  INFO(node_case.nodes);
  const TestData data = create_test_signal(40'000);
  const GraphFixture fixture(node_case, data);
  PlannedGraph planned(fixture.text, data);
  ThreadPool thread_pool(1);
  GraphExecutor executor(planned.plan, thread_pool, 256);
  const auto count_allocations_until = [&](Index position) {
    const long initial_count = allocation_count;
    while (executor.get_position() < position) executor.process_next_batch();
    return allocation_count - initial_count;
  };
  CHECK(count_allocations_until(20'000) > 0);
  CHECK(count_allocations_until(39'000) == 0);
}

}  // namespace
}  // namespace avrflow::testing
