// Calls the library from Python: releases the GIL, and propagates Ctrl-C, warnings and errors.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>

namespace avrflow::python {

/// A `brief` call runs on the calling thread, since starting a worker would dominate its run time.
enum class CallDuration { brief, unbounded };

/// `work` must not access Python objects. Unless `duration` is brief, Python's signal handlers run
/// concurrently, and an exception from a handler cancels `work`.
void call_library(CallDuration duration, const std::function<void()>& work);

template <class Work>
auto call_for_result(CallDuration duration, Work work) {
  std::optional<decltype(work())> result;
  call_library(duration, [&] { result.emplace(work()); });
  return std::move(*result);
}

/// Adds the classes Error, UsageError and Warning.
void register_exceptions(nanobind::module_& module);

}  // namespace avrflow::python
