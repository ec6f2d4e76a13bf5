#include "apps/python/call.hpp"

#include <pthread.h>

#include <future>
#include <thread>
#include <utility>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow::python {
namespace {

namespace nb = nanobind;

PyObject* error_class = nullptr;
PyObject* usage_error_class = nullptr;

/// A file name in a message need not be UTF-8.
nb::object decode_message(const std::string& message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

std::string get_keyword(const Setting& setting) {
  return setting.name == "from" ? "start_from" : setting.name == "set" ? "settings" : setting.name;
}

std::string format_keyword(const Setting& setting) {
  // The value of `set` is NAME=VALUE.
  return fmt::format(
      fmt::runtime(setting.name == "set" && !setting.value.empty() ? "{}=dict({})" : "{}={}"),
      get_keyword(setting), setting.value);
}

void raise_error(PyObject* type, const Error& error) {
  const nb::object exception = nb::handle(type)(decode_message(error.what()));
  nb::list keywords;
  for (const Setting& setting : error.settings) keywords.append(get_keyword(setting).c_str());
  exception.attr("settings") = nb::tuple(keywords);
  PyErr_SetObject(type, exception.ptr());
}

/// During finalization, Python terminates any other thread that acquires the GIL by unwinding its
/// stack, which aborts in C++. Such threads therefore stop their work first, then block forever.
struct {
  std::atomic<int> running_count = 0;
  std::atomic<std::thread::id> exiting_thread;
} exit_state;

bool is_other_thread_exiting() {
  const std::thread::id exiting = exit_state.exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

[[noreturn]] void block_forever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Runs `work` without the GIL. At interpreter exit, `stop` waits for the tasks that it started.
void run_without_gil(
    const std::function<void()>& work, const std::function<void()>& stop = [] {}) {
  const bool is_exiting = is_other_thread_exiting();
  ++exit_state.running_count;
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    if (!is_exiting) work();
  } catch (...) {
    error = std::current_exception();
  }
  if (is_other_thread_exiting()) {
    stop();
    --exit_state.running_count;
    block_forever();
  }
  PyEval_RestoreThread(state);
  --exit_state.running_count;
  if (error) std::rethrow_exception(error);
}

void stop_other_threads() {
  exit_state.exiting_thread = std::this_thread::get_id();
  const nb::gil_scoped_release released;
  for (interrupted = true; exit_state.running_count > 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  interrupted = false;
}

void run_interruptibly(const std::function<void()>& work, std::stop_source& stop_source) {
  std::future<void> completion = std::async(std::launch::async, work);
  const auto is_done = [&] {
    bool is_ready = false;
    run_without_gil(
        [&] {
          is_ready =
              completion.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
        },
        [&] { completion.wait(); });
    return is_ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    stop_source.request_stop();
    while (!is_done()) continue;
    throw nb::python_error();
  }
  completion.get();
}

PyObject* add_exception_class(nb::module_& module, const std::string& name, const char* doc,
                              PyObject* base) {
  PyObject* const exception_class =
      PyErr_NewExceptionWithDoc(("avrflow." + name).c_str(), doc, base, nullptr);
  module.attr(name.c_str()) = nb::handle(exception_class);
  return exception_class;
}

}  // namespace

void call_library(CallDuration duration, const std::function<void()>& work) {
  std::stop_source stop_source =
      duration == CallDuration::brief ? std::stop_source(std::nostopstate) : std::stop_source();
  std::vector<std::string> warnings;
  CallContext context;
  context.stop_token = stop_source.get_token();
  context.warning_handler = [&](const std::string& message) { warnings.push_back(message); };
  const auto run_in_context = [&] {
    const CallScope scope(&context);
    work();
  };
  const auto issue_warnings = [&] {
    for (const std::string& message : warnings)
      nb::module_::import_("avrflow._conversion").attr("warn")(decode_message(message));
  };
  try {
    duration == CallDuration::brief ? run_without_gil(run_in_context)
                                    : run_interruptibly(run_in_context, stop_source);
  } catch (const Error&) {
    issue_warnings();
    throw;
  }
  issue_warnings();
}

void register_exceptions(nb::module_& module) {
  error_class =
      add_exception_class(module, "Error", "Invalid input, or a failed run.", PyExc_ValueError);
  usage_error_class =
      add_exception_class(module, "UsageError", "Invalid arguments or options.", error_class);
  add_exception_class(module, "Warning", "A possible problem in the input or the result.",
                      PyExc_UserWarning);
  nb::handle(error_class).attr("settings") = nb::tuple();
  set_setting_formatter(format_keyword);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_other_threads));
  // A forked child inherits running_count, but not the threads that it counts.
  pthread_atfork(nullptr, nullptr, [] { exit_state.running_count = 0; });
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const UsageError& error) {
      raise_error(usage_error_class, error);
    } catch (const Error& error) {
      raise_error(error_class, error);
    }
  });
}

}  // namespace avrflow::python
