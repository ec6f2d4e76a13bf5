#include "graphs/run/run.hpp"

#include "nodes/contract/index.hpp"

namespace avrflow {

double Collected::get_field(const std::string& name, Index row) const {
  const auto match = std::ranges::find(type.names, name);
  if (match == type.names.end())
    fail("the records have no field \"{}\"{}", name, format_suggestion(name, type.names));
  return records.at((row < 0 ? get_row_count() + row : row) * type.width() +
                    (match - type.names.begin()));
}

Labels Collected::convert_to_labels() const {
  Labels labels{type.names, events, ignored, type.clock.rate};
  sort_events(labels.events);
  return labels;
}

void Collected::write_stream_to(Writer& writer) const {
  writer.begin_recording(type, record);
  writer.write_block({.events = events, .ignored = ignored, .records = records});
}

void Collector::begin_recording(const StreamType& type, const std::string& record) {
  streams.push_back({record, type});
  if (type.has_samples()) streams.back().channels.resize(type.width());
}

void Collector::write_block(const Input& block) {
  const auto append_items = [](auto& destination, auto items) {
    destination.insert(destination.end(), items.begin(), items.end());
  };
  Collected& stream = streams.back();
  for (int c = 0; c < block.signal.channels; ++c) append_items(stream.channels[c], block.signal[c]);
  append_items(stream.events, block.events);
  for (const Range range : block.ignored) add_range(stream.ignored, range);
  append_items(stream.records, block.records);
}

}  // namespace avrflow
