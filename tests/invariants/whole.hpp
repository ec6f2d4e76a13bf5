// A reference executor: it calls each node on its entire input, without streaming.
#pragma once

#include "graphs/run/thread_pool.hpp"
#include "nodes/contract/index.hpp"
#include "nodes/contract/records.hpp"
#include "nodes/contract/timeline.hpp"
#include "tests/run_yaml.hpp"

namespace avrflow::testing {

template <class T>
void append_bytes(std::string& bytes, const std::vector<T>& values) {
  bytes += fmt::format("[{}]", values.size());
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

/// Returns bytes that are equal only for bit-identical streams.
inline std::string serialize_stream(const Collected& stream) {
  std::string bytes;
  for (const Samples& channel : stream.channels) append_bytes(bytes, channel);
  // An Event has padding bytes. The shortest text of a float identifies it.
  for (const auto& [sample, score, label, offset, length] : stream.events)
    bytes += fmt::format("({} {} {} {} {})", sample, score, label, offset, length);
  append_bytes(bytes, stream.ignored);
  append_bytes(bytes, stream.records);
  return bytes;
}

class ReferenceExecutor {
 public:
  /// Runs every stage but the recording, whose streams are `signal` and `truth`. With `scatter`,
  /// a pure node gets short ranges from last to first, on two instances, as its contract allows.
  ReferenceExecutor(const Plan& plan, const Collected& signal, const Collected& truth,
                    bool scatter) {
    const NoDenormals mode;
    const Index length = std::ssize(signal.channels[0]);
    std::const_pointer_cast<Timeline>(plan.stages[0].shape.out[0].clock.timeline)
        ->set_length(length);
    streams_.push_back({{signal, length}, {truth, length, truth.events}});
    for (const Stage& stage : std::span(plan.stages).subspan(1)) {
      std::vector<Stream> in;
      for (const Wire wire : stage.spec->in) in.push_back(streams_[wire.node][wire.port]);
      streams_.push_back(stage.shape.passes ? in
                                            : run_stage(stage, in, scatter && stage.shape.pure));
    }
  }

  const Collected& operator[](Wire wire) const { return streams_[wire.node][wire.port].data; }

 private:
  struct Stream {
    Collected data;
    Index length = 0;           ///< In frames of a signal; in samples otherwise.
    std::vector<Event> starts;  ///< For intervals; otherwise equal to `data.events`.
    std::vector<Event> intervals;
  };

  static Index count_frames(Index length, Ratio hop) {
    return length ? (length - 1) * hop.den / hop.num + 1 : 0;
  }

  /// Returns only the input that the node may read for `frames`, to expose out-of-range reads.
  static Input create_input(const Stage& stage, const Stream& stream, Range frames,
                            Signal& buffer) {
    const Shape& shape = stage.shape;
    const Collected& data = stream.data;
    if (data.channels.empty()) {
      const Index last =
          shape.hop.scale_index_ceil(frames.end) + (shape.reaches_events ? shape.after : 0);
      const auto end = std::ranges::lower_bound(
          stream.starts, stage.input_step.scale_index_ceil(last), {}, &Event::sample);
      return {.events = {stream.starts.begin(), data.records.empty() ? end : stream.starts.end()},
              .ignored = data.ignored,
              .records = data.records,
              .intervals = stream.intervals};
    }
    const SignalSpan padded = buffer.reset_range(
        std::ssize(data.channels), {shape.hop.scale_index_floor(frames.begin) - shape.before,
                                    shape.hop.scale_index_floor(frames.end - 1) + shape.after + 1});
    fill_signal(padded, missing);
    for (int c = 0; c < padded.channels; ++c)
      copy_frames({data.channels[c].data(), 0, 1, {0, stream.length}},
                  {padded[c].data(), 0, 1, padded.range});
    return {padded};
  }

  static std::vector<Stream> run_stage(const Stage& stage, const std::vector<Stream>& in,
                                       bool scatter) {
    const Shape& shape = stage.shape;
    Index frame_count = std::numeric_limits<Index>::max();
    for (const Stream& stream : in) {
      const Ratio step = stream.data.channels.empty() ? stage.input_step : Ratio{};
      frame_count =
          std::min(frame_count, count_frames(count_frames(stream.length, step), shape.hop));
    }

    std::vector<Stream> out(shape.out.size());
    std::vector<Signal> signals(out.size());
    for (std::size_t i = 0; i < out.size(); ++i)
      signals[i].reset_range(shape.out[i].has_samples() ? shape.out[i].width() : 0,
                             {0, frame_count});
    const auto node_clone = scatter ? stage.clone_node() : nullptr;
    Random random(frame_count);
    for (Index end = frame_count; end > 0;) {
      const Range frames{scatter ? std::max<Index>(0, end - 1 - random.draw_index(150)) : 0, end};
      std::vector<Signal> buffers(in.size());
      std::vector<Input> inputs(in.size());
      std::vector<Output> outputs(out.size());
      for (std::size_t i = 0; i < in.size(); ++i)
        inputs[i] = create_input(stage, in[i], frames, buffers[i]);
      for (std::size_t i = 0; i < out.size(); ++i)
        outputs[i] = {signals[i].get_span().slice_frames(frames), &out[i].data.events,
                      &out[i].data.ignored, &out[i].data.records};
      (scatter && random.draw_bernoulli(0.5) ? node_clone : stage.node)
          ->process({frames, inputs, outputs, end == frame_count});
      end = frames.begin;
    }

    for (std::size_t i = 0; i < out.size(); ++i) {
      const SignalView signal = signals[i].get_view();
      for (int c = 0; c < signal.channels; ++c)
        out[i].data.channels.emplace_back(signal[c].begin(), signal[c].end());
      out[i].length = signal.channels ? frame_count : stage.step.scale_index_ceil(frame_count);
      canonicalize_stream(out[i].data);
      out[i].starts = out[i].data.events;
      if (shape.out[i].has_intervals) pair_boundaries(out[i]);
      if (shape.out[i].kind == Kind::records && shape.out[i].find_field("sample") >= 0)
        locate_records(shape.out[i], out[i]);
    }
    return out;
  }

  static void locate_records(const StreamType& type, Stream& stream) {
    for (std::span rows(stream.data.records); !rows.empty(); rows = rows.subspan(type.width()))
      stream.starts.push_back(RecordLocator(type).locate_record(rows));
  }

  /// Replaces the start and end events with whole intervals, in the order of their ends.
  static void pair_boundaries(Stream& stream) {
    std::erase_if(stream.starts, [](const Event& event) { return event.length > 0; });
    for (Event event : stream.data.events) {
      if (event.length == 0) continue;
      event.sample += 1 - event.length;
      stream.intervals.push_back(event);
    }
    // An interval without an end event lasts to the end of the stream.
    for (const Event& start : stream.starts)
      if (std::ranges::count(stream.intervals, start, &Event::create_start_event) == 0)
        stream.intervals.emplace_back(start).length = stream.length - start.sample;
    sort_events(stream.intervals);
    stream.data.events = stream.intervals;
    std::ranges::stable_sort(stream.data.events, {}, &Event::get_end);
  }

  static void canonicalize_stream(Collected& data) {
    std::ranges::sort(data.events, {},
                      [](const Event& e) { return std::tuple(e.sample, e.label, e.score); });
    std::ranges::sort(data.ignored, {}, &Range::begin);
    for (const Range range : std::exchange(data.ignored, {})) add_range(data.ignored, range);
  }

  std::vector<std::vector<Stream>> streams_;  ///< By node, then by port.
};

}  // namespace avrflow::testing
