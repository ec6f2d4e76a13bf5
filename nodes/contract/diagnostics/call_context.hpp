// Per-call state of the library: cancellation, warnings and the overwrite guard.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {

/// Training progress, for display.
struct Progress {
  Index step = 0;
  Index step_count = 0;
  double loss = 0;
  double validation_risk = 0;  ///< Per label; NaN if not evaluated.
  std::string_view trial;      ///< The trial on held-out folds; empty in the final training.
};

using WarningHandler = std::function<void(const std::string&)>;

/// Which existing files the outputs of a call may replace; see docs/formats.md.
struct OverwritePolicy {
  std::string command;  ///< An output of the same command may be replaced.
  bool force = false;   ///< Any file that is not an input may be replaced.
};

/// The threads of a call share it. Set its members before a `CallScope` makes it current.
class CallContext {
 public:
  /// The device and inode numbers, which identify a file across links and equivalent paths.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  std::stop_token stop_token;
  /// Called once per distinct warning, never concurrently. Defaults to the `on_warning` handler.
  WarningHandler warning_handler;
  std::optional<OverwritePolicy> overwrite_policy;  ///< If unset, outputs replace any file.

  void report_warning(const std::string& message, bool is_deduplicated = true);
  void add_input(FileId file, const std::string& name);
  /// The path by which the call has read `file`, or nullopt.
  std::optional<std::string> find_input(FileId file);

 private:
  std::mutex mutex_;
  std::set<std::string> reported_warnings_;
  std::map<FileId, std::string> inputs_;
};

/// Makes a context current on this thread during its lifetime. The runtime propagates the context
/// to the call's worker threads.
class CallScope {
 public:
  explicit CallScope(CallContext* context);
  /// Keeps the current context, or starts a new one if there is none. Every task begins with this.
  CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  CallContext* previous_;
  std::unique_ptr<CallContext> owned_context_;
};

/// The current context of this thread, or null outside any call.
CallContext* get_call_context();

/// Whether the current call has been cancelled. Sources then end early, and training stops.
bool is_cancelled();
/// Throws Interrupted if `is_cancelled()`. For tasks that have no partial result.
void throw_if_cancelled();
/// Cancels every call in the process. A signal handler may set it.
inline std::atomic<bool> interrupted = false;

/// Reports `message` to the current call. Deduplication stores it, so a warning that an endless
/// stream can repeat must disable that.
void emit_warning(const std::string& message, bool is_deduplicated = true);
/// Sets the handler for calls without a `warning_handler`. By default warnings go to stderr.
void on_warning(WarningHandler handler);

}  // namespace avrflow
