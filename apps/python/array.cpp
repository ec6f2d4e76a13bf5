#include "apps/python/array.hpp"

#include <nanobind/nanobind.h>
#include "nodes/formats/readers.hpp"

namespace avrflow::python {

Array::Array(PyObject* array, std::string_view type) {
  if (PyObject_GetBuffer(array, &buffer_, PyBUF_STRIDES) != 0) throw nanobind::python_error();
  const char kind = type.at(1);
  type_ = {kind == 'f'   ? 'f'
           : kind == 'i' ? 's'
                         : 'u',
           static_cast<int>(buffer_.itemsize), type[0] == '>'};
}

Array::~Array() {
  const nanobind::gil_scoped_acquire gil;
  PyBuffer_Release(&buffer_);
}

const char* Array::get_sample_address(int channel, Index sample) const {
  return static_cast<const char*>(buffer_.buf) + sample * buffer_.strides[0] +
         (channel ? channel * buffer_.strides[1] : 0);
}

void Array::read_channel(int channel, Index first_sample, std::span<float> destination,
                         double offset) const {
  decode_samples(type_, {offset}, get_sample_address(channel, first_sample), buffer_.strides[0],
                 destination);
}

double Array::get_sample(int channel, Index sample) const {
  return load_sample(type_, get_sample_address(channel, sample));
}

ArrayReader::ArrayReader(std::shared_ptr<const Array> array, const std::vector<std::string>& names,
                         std::optional<double> rate)
    : array_(std::move(array)) {
  try {
    check_channel_count(array_->get_channel_count(), {});
  } catch (const Error& error) {
    throw UsageError(error.cause);  // The shape of an array is an argument of the call.
  }
  for (int c = 0; c < array_->get_channel_count(); ++c)
    channels_.push_back({.name = c < std::ssize(names) ? names[c] : std::to_string(c),
                         .rate = rate,
                         .sample_count = array_->get_sample_count()});
}

Index ArrayReader::read_frames(std::span<const int> channel_indices, SignalSpan out) {
  const Index count = std::min(out.range.size(), array_->get_sample_count() - position_);
  for (int c = 0; c < out.channels; ++c)
    array_->read_channel(channel_indices[c], position_, out[c].first(count),
                         channels_[channel_indices[c]].offset);
  position_ += count;
  return count;
}

std::optional<double> ArrayReader::peek_sample(int channel, Index sample) {
  return sample < array_->get_sample_count() ? std::optional(array_->get_sample(channel, sample))
                                             : std::nullopt;
}

}  // namespace avrflow::python
