// State shared across recordings: a job runs a graph over many recordings, in one or more passes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/param.hpp"

namespace avrflow {

/// The current result of training, from which the runner builds a model.
struct TrainingResult {
  Value network;   ///< The graph entry of the network node, without its input.
  Value decoder;   ///< The same for the node that converts the network's scores to events.
  Value training;  ///< The training settings and metrics.
  Path save_path;
};

/// Node state that persists across recordings and passes.
class PersistentState {
 public:
  virtual ~PersistentState() = default;
  /// Called at the end of each pass over all recordings.
  virtual void end_pass() {}
  /// While true, the runner replays the sources and writes no output.
  virtual bool needs_pass() const { return false; }
  /// While true, augmentation is disabled.
  virtual bool needs_clean_data() const { return false; }
  /// Whether `get_training_result` changes during a pass, and so should be checkpointed.
  virtual bool is_training_online() const { return false; }
  virtual std::optional<TrainingResult> get_training_result() const { return std::nullopt; }
  /// Called when the whole job has succeeded.
  virtual void finalize_job() {}
};

class Job {
 public:
  int recording_count = 1;
  int pass_index = 0;
  int file_count = 0;        ///< The number of files that its nodes write, including models.
  bool has_outputs = false;  ///< The caller consumes graph outputs.
  /// Runs task(0) to task(count - 1) on the job's threads.
  std::function<void(int count, const std::function<void(int)>& task)> run_parallel_for =
      [](int count, const std::function<void(int)>& task) {
        for (int i = 0; i < count; ++i) task(i);
      };
  std::function<void(const Progress&)> on_progress = [](const Progress& /*unused*/) {};

  /// Returns the persistent state of the node named `node`, constructed from `args` on first use.
  template <class T, class... Args>
  T& get_persistent_state(const std::string& node, Args&&... args) {
    const std::scoped_lock lock(mutex_);
    if (!persistent_states_.contains(node))
      persistent_states_.emplace(node, std::make_unique<T>(std::forward<Args>(args)...));
    return static_cast<T&>(*persistent_states_[node]);
  }

  const std::map<std::string, std::unique_ptr<PersistentState>>& get_persistent_states() const {
    return persistent_states_;
  }

  /// Whether this is the pass that writes output.
  bool is_output_pass() const {
    return std::ranges::none_of(persistent_states_,
                                [](auto& entry) { return entry.second->needs_pass(); });
  }
  bool is_clean_pass() const {
    return std::ranges::any_of(persistent_states_,
                               [](auto& entry) { return entry.second->needs_clean_data(); });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<PersistentState>> persistent_states_;
};

}  // namespace avrflow
