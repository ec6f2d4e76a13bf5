// Reads a NumPy array as a signal, without copying the array.
#pragma once

#include <Python.h>

#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/signal_reader.hpp"

namespace avrflow::python {

class Array {
 public:
  /// Shaped (samples,) or (samples, channels), with any strides. `type` is a dtype, such as "<f4".
  Array(PyObject* array, std::string_view type);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array();

  Index get_sample_count() const { return buffer_.shape[0]; }
  int get_channel_count() const {
    return buffer_.ndim == 2 ? static_cast<int>(buffer_.shape[1]) : 1;
  }
  /// The following methods do not require the GIL.
  void read_channel(int channel, Index first_sample, std::span<float> destination,
                    double offset = 0) const;
  double get_sample(int channel, Index sample) const;
  bool fits_float() const { return type_.fits_float(); }

 private:
  const char* get_sample_address(int channel, Index sample) const;

  Py_buffer buffer_{};
  SampleType type_;
};

class ArrayReader : public SignalReader {
 public:
  /// Channels without names are numbered.
  ArrayReader(std::shared_ptr<const Array> array, const std::vector<std::string>& names,
              std::optional<double> rate);
  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override;
  std::optional<double> peek_sample(int channel, Index sample) override;
  double find_offset(int channel) override {
    return array_->fits_float() ? 0 : SignalReader::find_offset(channel);
  }

 private:
  std::shared_ptr<const Array> array_;
  Index position_ = 0;
};

}  // namespace avrflow::python
