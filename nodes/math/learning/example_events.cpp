#include "nodes/math/learning/example_events.hpp"

#include "nodes/math/intervals/interval_decoder.hpp"
#include "nodes/math/network/inference.hpp"

namespace avrflow {

ExampleEvents collect_points(const Network& network, const ResolvedTrainingConfig& config,
                             std::span<const ExamplePool::Entry> entries,
                             std::span<const float> min_scores) {
  ExampleEvents events(min_scores.size());
  Inference inference(network);
  PeakPicker peak_picker = config.peak_picker;
  Signal output;
  for (const auto& [recording, segment] : entries) {
    const Range frames{segment.frames.begin - peak_picker.get_context_before(),
                       segment.frames.end + peak_picker.get_context_after()};
    inference.set_weights(network.weights);
    inference.compute_output(segment.signal.slice_frames(network.get_input_range(frames)),
                             output.reset_range(network.get_output_count(), frames));
    for (int c = 0; c < network.get_output_count(); ++c)
      peak_picker.find_events(output.get_view(), c, segment.frames, min_scores[c], segment.step,
                              events.detections[c]);
    for (const Event& label : segment.get_labels_in_range(segment.frames))
      if (const int c = segment.class_indices[label.label]; c >= 0)
        events.labels[c].push_back({label.sample});
  }
  return events;
}

ExampleEvents collect_intervals(const Network& network, const ResolvedTrainingConfig& config,
                                std::span<const ExamplePool::Entry> entries,
                                std::size_t class_count) {
  ExampleEvents events(class_count);
  Inference inference(network);
  Signal output;
  StreamType type = config.out;
  type.clock.step = entries[0].segment.step;
  if (type.clock.rate)
    *type.clock.rate *= type.clock.step.get_value() / config.out.clock.step.get_value();
  while (!entries.empty()) {
    std::size_t count = 1;
    while (count < entries.size() &&
           entries[count].segment.frames.begin == entries[count - 1].segment.frames.end)
      ++count;
    const Range frames{entries[0].segment.frames.begin, entries[count - 1].segment.frames.end};
    const Range samples = entries[0].segment.convert_to_samples(frames);
    output.reset_range(network.get_output_count(), frames);
    for (const auto& [recording, segment] : entries.first(count)) {
      inference.set_weights(network.weights);
      inference.compute_output(segment.signal.slice_frames(network.get_input_range(segment.frames)),
                               output.get_span().slice_frames(segment.frames));
      for (const Event& label : segment.intervals) {
        const Range range = label.get_range().clip_to_range(samples);
        const int c = segment.class_indices[label.label];
        if (c >= 0 && !range.empty() &&
            segment.convert_to_samples(segment.frames).contains(range.end - 1))
          events.labels[c].push_back({.sample = range.begin, .length = range.size()});
      }
    }
    for (const Event& interval : decode_intervals(config.find_intervals, type, output.get_view()))
      events.detections[interval.label].push_back(interval);
    entries = entries.subspan(count);
  }
  return events;
}

}  // namespace avrflow
