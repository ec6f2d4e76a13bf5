// A stream that takes NumPy arrays.
#pragma once

#include <mutex>

#include "apps/python/array.hpp"
#include "graphs/tasks/detect/detect.hpp"

namespace avrflow::python {

/// Calls are serialized by a mutex, and do not require the GIL.
class ArrayStream {
 public:
  ArrayStream(Detector detector, std::optional<double> rate, int channel_count,
              std::vector<std::string> channel_selection, bool includes_starts);

  std::vector<Event> push(const Array& array);
  std::vector<Event> finish();
  const StreamType& get_type() const { return type_; }

 private:
  /// Pushes `initial_samples_` if they determine every channel's offset, or if `is_last`.
  void push_initial_samples(bool is_last, std::vector<Event>& events);

  Detector detector_;
  std::optional<double> rate_;
  std::vector<std::string> channel_selection_;
  bool includes_starts_;
  std::optional<Stream> stream_;
  StreamType type_;
  /// The first samples of each channel, buffered as double until the offsets are estimated.
  std::vector<std::vector<double>> initial_samples_;
  bool has_started_ = false;
  Signal block_;
  std::mutex mutex_;
};

}  // namespace avrflow::python
