// The labelled segments that training samples from, within a memory limit.
#pragma once

#include <map>
#include <mutex>

#include "nodes/math/learning/examples/labelled_segment.hpp"
#include "nodes/math/random.hpp"

namespace avrflow {

/// Above `max_byte_count` it evicts the oldest pass first, and within a pass in seeded random
/// order. The contents do not depend on insertion order, so recordings can be added in parallel.
class ExamplePool {
 public:
  struct Entry {
    int recording_index;
    LabelledSegment segment;
  };

  ExamplePool(Index max_byte_count, Random random)
      : max_byte_count_(max_byte_count), random_(random) {}

  void add_segment(int pass_index, int recording_index, const LabelledSegment& segment);
  void evict_passes_before(int pass_index);
  /// Returns the entries sorted by recording index, then by first frame.
  std::vector<Entry> get_entries() const;

 private:
  using Key = std::pair<int, std::uint64_t>;
  void evict_first_entry();

  Index max_byte_count_;
  Random random_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  Key last_evicted_key_{-1, 0};
  Index byte_count_ = 0;
};

}  // namespace avrflow
