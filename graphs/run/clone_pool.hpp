// The copies of a pure node, so that several threads can process its frames at once.
#pragma once

#include <list>
#include <mutex>
#include <thread>
#include "graphs/plan/plan.hpp"

namespace avrflow {

class ClonePool {
 public:
  /// The stage's own node is the first instance.
  explicit ClonePool(const Stage& stage) : stage_(stage), idle_(1) {}

  /// Runs `tick` on an idle instance, or on a new clone if there is none. Thread-safe.
  void process_tick(const Tick& tick) {
    std::list<Instance> acquired = acquire_instance(tick.frames.begin);
    Instance& instance = acquired.front();
    (instance.clone ? instance.clone : stage_.node)->process(tick);
    instance.end_frame = tick.frames.end;
    instance.thread = std::this_thread::get_id();
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), acquired);
  }

 private:
  struct Instance {
    std::unique_ptr<Node> clone;  ///< Null for the stage's own node.
    Index end_frame = 0;          ///< The end of the last range that it processed.
    std::thread::id thread;
  };

  /// Prefers an instance whose history ends at `first_frame`, then one last used by this thread.
  std::list<Instance> acquire_instance(Index first_frame) {
    std::list<Instance> acquired;
    {
      const std::scoped_lock lock(mutex_);
      const auto best = std::ranges::max_element(idle_, {}, [&](const Instance& instance) {
        return std::pair(instance.end_frame == first_frame,
                         instance.thread == std::this_thread::get_id());
      });
      if (best != idle_.end()) acquired.splice(acquired.end(), idle_, best);
    }
    if (acquired.empty()) acquired.push_back({stage_.clone_node()});
    return acquired;
  }

  const Stage& stage_;
  std::mutex mutex_;
  std::list<Instance> idle_;
};

}  // namespace avrflow
