#include "nodes/contract/diagnostics/call_context.hpp"

#include <cstdio>
#include <utility>

namespace avrflow {

namespace {

thread_local CallContext* current_context = nullptr;

std::mutex default_handler_mutex;
WarningHandler default_handler;

void call_default_handler(const std::string& message) {
  const std::scoped_lock lock(default_handler_mutex);
  if (default_handler)
    default_handler(message);
  else
    std::fputs(("avrflow: warning: " + message + "\n").c_str(), stderr);
}

}  // namespace

void CallContext::report_warning(const std::string& message, bool is_deduplicated) {
  const std::scoped_lock lock(mutex_);
  if (is_deduplicated && !reported_warnings_.insert(message).second) return;
  warning_handler ? warning_handler(message) : call_default_handler(message);
}

void CallContext::add_input(FileId file, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  inputs_.try_emplace(file, name);
}

std::optional<std::string> CallContext::find_input(FileId file) {
  const std::scoped_lock lock(mutex_);
  const auto input = inputs_.find(file);
  return input == inputs_.end() ? std::nullopt : std::optional(input->second);
}

CallScope::CallScope(CallContext* context) : previous_(std::exchange(current_context, context)) {}

CallScope::CallScope() : previous_(current_context) {
  if (previous_) return;
  owned_context_ = std::make_unique<CallContext>();
  current_context = owned_context_.get();
}

CallScope::~CallScope() { current_context = previous_; }

CallContext* get_call_context() { return current_context; }

bool is_cancelled() {
  return interrupted || (current_context && current_context->stop_token.stop_requested());
}

void throw_if_cancelled() {
  if (is_cancelled()) throw Interrupted();
}

void emit_warning(const std::string& message, bool is_deduplicated) {
  current_context ? current_context->report_warning(message, is_deduplicated)
                  : call_default_handler(message);
}

void on_warning(WarningHandler handler) {
  const std::scoped_lock lock(default_handler_mutex);
  default_handler = std::move(handler);
}

}  // namespace avrflow
