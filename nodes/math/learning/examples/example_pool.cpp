#include "nodes/math/learning/examples/example_pool.hpp"

namespace avrflow {
namespace {

Index compute_byte_count(const LabelledSegment& segment) {
  return segment.signal.range.size() * segment.signal.channels * Index{sizeof(float)};
}

}  // namespace

void ExamplePool::add_segment(int pass_index, int recording_index, const LabelledSegment& segment) {
  const Key key{pass_index, random_[pass_index][recording_index][segment.frames.begin].draw_bits()};
  Entry entry{recording_index, segment.create_owning_copy()};
  const std::scoped_lock lock(mutex_);
  if (key < last_evicted_key_) return;
  byte_count_ += compute_byte_count(segment);
  entries_.emplace(key, std::move(entry));
  while (byte_count_ > max_byte_count_ && entries_.size() > 1) evict_first_entry();
}

void ExamplePool::evict_first_entry() {
  last_evicted_key_ = entries_.begin()->first;
  byte_count_ -= compute_byte_count(entries_.begin()->second.segment);
  entries_.erase(entries_.begin());
}

void ExamplePool::evict_passes_before(int pass_index) {
  while (!entries_.empty() && entries_.begin()->first.first < pass_index) evict_first_entry();
}

std::vector<ExamplePool::Entry> ExamplePool::get_entries() const {
  std::vector<Entry> sorted_entries;
  sorted_entries.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) sorted_entries.push_back(entry);
  std::ranges::stable_sort(sorted_entries, {}, [](const Entry& e) {
    return std::pair(e.recording_index, e.segment.frames.begin);
  });
  return sorted_entries;
}

}  // namespace avrflow
