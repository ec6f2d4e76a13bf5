#include "apps/python/results.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <cstring>

namespace avrflow::python {

namespace nb = nanobind;

namespace {

nb::bytearray allocate_bytearray(std::size_t byte_count) {
  return nb::bytearray(nullptr, byte_count);
}

}  // namespace

nb::tuple pack_events(std::span<const Event> events, const StreamType& type) {
  const bool has_classes = type.width() > 1;
  nb::bytearray bytes = allocate_bytearray(
      events.size() * (20 + (type.has_intervals ? 16 : 0) + (has_classes ? 4 : 0)));
  auto* cursor = static_cast<char*>(bytes.data());
  const auto write_field = [&](auto field) {
    cursor = static_cast<char*>(std::memcpy(cursor, &field, sizeof field)) + sizeof field;
  };
  for (const Event& event : events) {
    write_field(event.sample);
    write_field(type.clock.get_seconds(event.sample, event.offset));
    write_field(event.score);
    if (type.has_intervals) {
      write_field(event.length > 0 ? event.get_end() : Index{-1});
      write_field(event.length > 0 ? type.clock.get_seconds(event.get_end()) : NAN);
    }
    if (has_classes) write_field(event.label);
  }
  return nb::make_tuple(bytes, type.has_intervals);
}

nb::tuple convert_stream_to_tuple(const Collected& stream) {
  const StreamType& type = stream.type;
  nb::object data =
      type.kind == Kind::records
          ? nb::make_tuple(nb::bytearray(stream.records.data(), 8 * stream.records.size()),
                           type.record_classes)
          : pack_events(stream.events, type);
  if (type.has_samples()) {
    const std::size_t length = stream.channels.at(0).size();
    nb::bytearray bytes = allocate_bytearray(4 * length * stream.channels.size());
    auto* cursor = static_cast<float*>(bytes.data());
    for (const auto& channel : stream.channels) cursor = std::ranges::copy(channel, cursor).out;
    data = bytes;
  }
  return nb::make_tuple(encode(type.kind).text, type.names, type.clock.get_frame_rate(), data,
                        type.offsets);
}

nb::tuple convert_labels_to_tuple(const Labels& labels) {
  std::vector<std::pair<Index, Index>> ignored;
  ignored.reserve(labels.ignored.size());
  for (const Range range : labels.ignored) ignored.emplace_back(range.begin, range.end);
  return nb::make_tuple(pack_events(labels.events, {.kind = Kind::events,
                                                    .clock = {labels.rate},
                                                    .names = labels.classes,
                                                    .has_intervals = labels.has_ends()}),
                        labels.classes, ignored, labels.rate);
}

}  // namespace avrflow::python
