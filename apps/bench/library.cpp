// The shipped ecg model through the library's public API, as C functions for the benchmarks.
#include "graphs/spec/graph.hpp"
#include "graphs/tasks/detect/detect.hpp"

namespace avrflow {
namespace {

constexpr double rate = 360;

const Detector& get_ecg_detector() {
  static const Detector detector(find_shipped_graph("ecg"));
  return detector;
}

}  // namespace

/// Both functions write the beats' sample indices to `beats`, and return the beat count.
extern "C" int detect_beats(const float* samples, int sample_count, Index* beats) {
  const auto events =
      get_ecg_detector().detect(std::span(samples, sample_count), rate, {.threads = 1});
  return static_cast<int>(std::ranges::transform(events, beats, &Event::sample).out - beats);
}

extern "C" int stream_beats(const float* samples, int sample_count, Index* beats, int block_size) {
  Stream stream(get_ecg_detector(), rate);
  Index* next = beats;
  for (int first = 0; first < sample_count; first += block_size) {
    const std::span chunk(samples + first, std::min(block_size, sample_count - first));
    next = std::ranges::transform(stream.push(chunk), next, &Event::sample).out;
  }
  return static_cast<int>(std::ranges::transform(stream.finish(), next, &Event::sample).out -
                          beats);
}

}  // namespace avrflow
