// A small graph for every node of the catalogue. A new node needs a line here.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/run_yaml.hpp"

namespace avrflow::testing {

struct NodeCase {
  std::string node;
  /// Entries of `nodes`, with inputs `signal` (two channels at 360 Hz) and `truth`. `$length` is
  /// the sample count, `$source` a file that contains channel 0, and `$sink` an output file.
  std::string nodes;
  std::string outputs = "it";
  bool is_multi_pass = false;  ///< Needs several passes, and stores examples from them.
};

inline NodeCase create_signal_case(const std::string& node, const std::string& settings) {
  return {node, fmt::format("it: {{use: {}, in: signal, {}}}", node, settings)};
}

/// Formats `count` random numbers, each followed by `separator`.
inline std::string format_random_numbers(Index count, const std::string& separator,
                                         std::uint64_t seed = 1) {
  std::string text;
  for (const float value : create_noise(count, seed))
    text += fmt::format("{:.3f}{}", value / 2, separator);
  return text;
}

inline std::vector<NodeCase> list_node_cases() {
  const std::string peaks = "peaks: {use: threshold, in: signal, level: 1.5}, ";
  const std::string single_channel = "a: {use: select, in: signal, channels: a}, ";
  const std::string delayed =
      "late: {use: fir, in: signal, taps: [" + format_random_numbers(21, ", ") + "]}, ";
  const std::string windows = "windows: {use: window, in: signal, before: 3, after: 2, hop: 2}, ";
  const std::string train =
      "it: {use: train, in: {windows: windows, truth: truth}, "
      "network: {hidden: [3]}, risk: {tolerance: 2}, crops: 2, crop: 32, ";
  const std::string spans =
      "chance: {use: map, in: signal, gain: 0.3, offset: 0.5}, "
      "spans: {use: find_intervals, in: chance, ahead: 12, penalty: 0.7}, ";
  const std::string more_spans =
      spans + "others: {use: find_intervals, in: chance, ahead: 30, penalty: 0.4, bias: -0.2}, ";
  const std::string train_intervals = spans +
                                      "it: {use: train, in: {windows: windows, truth: spans}, "
                                      "network: {hidden: [3], intervals: true}, "
                                      "risk: {tolerance: 2}, crops: 2, crop: 32, ";
  const std::string rates = peaks + "rates: {use: interval, in: peaks}, ";
  const std::string slow = "slow: {use: resample, in: signal, rate: 100}, ";
  const std::string fast = "fast: {use: resample, in: signal, rate: 1000}, ";
  const auto measure = [](const std::string& in,
                          const std::string& settings = "before: 7, after: 4") {
    return fmt::format(
        "it: {{use: measure_events, in: [{}], statistics: [value, min, max, std], {}}}", in,
        settings);
  };
  const std::string both_outputs = "it.signal, it.truth";
  return {
      {"generate", "it: {use: generate, length: $length, jitter: 12}", both_outputs},
      {"generate", "it: {use: generate, length: $length, shape: steps, directions: true}",
       both_outputs},
      {"read", "it: {use: read, path: $source, format: f32le}", "it.signal"},
      create_signal_case("select", "channels: [b, a, b]"),
      create_signal_case("mend", "longest: 3"),
      // Clamping at `low` produces a long constant lead-in, and constant runs after it.
      {"mend",
       "flat: {use: map, in: signal, low: 2.3}, it: {use: mend, in: flat, longest: 4, lead_in: "
       "true}"},
      {"mend",
       "flat: {use: map, in: signal, low: 2.3}, fast: {use: resample, in: flat, rate: 500}, it: "
       "{use: mend, in: fast, lead_in: true}"},
      create_signal_case("resample", "rate: 128"),
      create_signal_case("resample", "rate: 512.414"),
      create_signal_case("normalise", "span: 100, baseline: 30, compress: true"),
      create_signal_case("normalise", "span: 50, group: 1"),
      create_signal_case("normalise", "span: 400, recovery: 8, group: 2, scale: [30, 0.001]"),
      create_signal_case("normalise", "span: 0, group: 5, scale: 2, offset: [0.5, -1]"),
      create_signal_case("decimate", "factor: 3"),
      create_signal_case("fir", "taps: [" + format_random_numbers(33, ", ") + "], ahead: 9"),
      create_signal_case("iir", "low: 5, high: 40, order: 3, notch: 60"),
      create_signal_case("edge", "operator: spacek"),
      create_signal_case("bands", "window: 24, hop: 5, count: 4"),
      create_signal_case("bands", "window: 8, hop: 19"),
      create_signal_case("map", "function: negate, gain: 0.3, offset: 0.1, high: 0.5"),
      create_signal_case("map", "function: log"),
      {"combine", delayed + "it: {use: combine, in: [signal, late]}"},
      {"combine", delayed + "it: {use: combine, in: [late, signal, late], operation: product}"},
      create_signal_case("window", "before: 2, after: 1"),
      {"level", windows + "it: {use: level, in: windows}"},
      {"network", windows + "it: {use: network, in: windows, hidden: [3], weights: " +
                      format_random_numbers(43, " ") + "}"},
      create_signal_case("network",
                         "layers: [{channels: 3, kernel: 4, stride: 2, ahead: 1}, "
                         "{channels: 3, kernel: 3, dilation: 4, residual: true}], weights: " +
                             format_random_numbers(61, " ")),
      create_signal_case(
          "network", "layers: [{channels: 2, kernel: 5, stride: 3}], gap_input: true, weights: " +
                         format_random_numbers(35, " ")),
      create_signal_case("network",
                         "layers: [{channels: 1, kernel: 3, groups: 2}, {channels: 2}, {channels: "
                         "2, kernel: 4, stride: 2}, "
                         "{channels: 2, kernel: 2, stride: 2}, {channels: 2, skip: 3}, {channels: "
                         "2, kernel: 3, skip: 2}], weights: " +
                             format_random_numbers(61, " ")),
      create_signal_case("threshold", "level: 0.9, zone: 1, calibration: {slope: 0.5}"),
      create_signal_case("threshold", "level: 1, zone: 2, spacing: 9"),
      create_signal_case("threshold", "level: 1, zone: 1, centroid: 5"),
      {"threshold",
       "fast: {use: resample, in: signal, rate: 500}, it: {use: threshold, in: fast, zone: 1}"},
      create_signal_case("threshold", "level: 0.5, zone: 1, groups: 0, exclusion: 3"),
      {"find_intervals",
       "it: {use: find_intervals, in: signal, ahead: 9, groups: 0, min_length: [1, 3], bias: 3}"},
      {"find_intervals",
       "slow: {use: resample, in: signal, rate: 100}, three: {use: select, in: slow, channels: [a, "
       "b, b]}, "
       "it: {use: find_intervals, in: three, boundaries: true, zone: 1, ahead: 16, min_length: 2, "
       "level: 0.4}"},
      {"find_intervals",
       "fast: {use: resample, in: signal, rate: 1000}, it: {use: find_intervals, in: fast, ahead: "
       "3}"},
      {"avr",
       more_spans + "it: {use: avr, in: {found: spans, truth: others}, overlap: 0.2, every: 100}"},
      {"merge", more_spans + "it: {use: merge, in: [spans, others]}"},
      {"merge", more_spans + "it: {use: merge, in: [spans, others], within: 1}"},
      {"gate", spans + "it: {use: gate, in: {events: spans, by: truth}, within: 5}"},
      {"gate", spans + "it: {use: gate, in: {events: truth, by: spans}, within: 1, keep: away}"},
      {"check_events", spans + "it: {use: check_events, in: spans, window: 20}"},
      {"marks", spans + "it: {use: marks, in: spans}"},
      {"interval", spans + "it: {use: interval, in: spans}"},
      {"augment",
       spans + "it: {use: augment, in: {signal: signal, truth: spans}, stretch: 0.3, background: "
               "0.3, segment: 64}",
       both_outputs},
      {"train", windows + train_intervals + "steps: 12, passes: 2}", "it.signal, it.progress",
       true},
      {"train", windows + train_intervals + "online: true, history: 128}",
       "it.signal, it.progress"},
      {"avr", single_channel +
                  "peaks: {use: threshold, in: a, level: 1}, "
                  "it: {use: avr, in: {found: peaks, truth: truth}, tolerance: 4, every: 100}"},
      {"merge", peaks + "it: {use: merge, in: [peaks, truth]}"},
      {"merge", peaks + "it: {use: merge, in: [truth, peaks], within: 6}"},
      {"gate", peaks + "it: {use: gate, in: {events: peaks, by: truth}, within: 5}"},
      {"snap",
       single_channel + "it: {use: snap, in: {events: truth, signal: a}, within: 9, width: 2}"},
      {"snap", single_channel +
                   "slow: {use: resample, in: a, rate: 250}, "
                   "it: {use: snap, in: {events: truth, signal: slow}, within: 9, width: 2}"},
      {"snap", single_channel +
                   "fast: {use: resample, in: a, rate: 1000}, "
                   "it: {use: snap, in: {events: truth, signal: fast}, within: 9, width: 2}"},
      {"snap",
       single_channel +
           "slow: {use: resample, in: a, rate: 250}, "
           "it: {use: snap, in: {events: truth, signal: slow}, within: 9, width: 2, templates: 3}"},
      {"check_events", "it: {use: check_events, in: truth, window: 20}"},
      {"marks", "it: {use: marks, in: truth}"},
      {"interval", "it: {use: interval, in: truth}"},
      {"interval", peaks + "it: {use: interval, in: peaks, from: a, to: b}"},
      {"interval", rates + "it: {use: interval, in: rates}"},
      {"merge", rates + "it: {use: merge, in: [rates, truth], within: 6, min_inputs: 2}"},
      {"merge",
       more_spans + "it: {use: merge, in: [spans, others, spans], within: 0, min_inputs: 3}"},
      {"gate", rates + "it: {use: gate, in: {events: truth, by: rates}, within: 5}"},
      {"avr", peaks + "it: {use: avr, in: [peaks, peaks], tolerance: 4, every: 70, window: 250}",
       "it, it.confusion"},
      {"filter_events",
       peaks + "it: {use: filter_events, in: peaks, classes: b, field: score, above: 1.7}"},
      {"filter_events",
       spans + "it: {use: filter_events, in: spans, field: length, above: 3, below: 9}"},
      {"filter_events",
       peaks + "it: {use: filter_events, in: peaks, field: score, above: 2, latch: true}"},
      {"filter_events", rates + "it: {use: filter_events, in: rates, field: interval, above: 9}"},
      {"event_timeout", "it: {use: event_timeout, in: truth, after: 20, restart_at_gaps: true}"},
      {"event_timeout", spans + "it: {use: event_timeout, in: spans, after: 2}"},
      {"event_timeout",
       "counts: {use: count_events, in: truth, every: 40}, it: {use: event_timeout, in: counts, "
       "after: 7}"},
      {"count_events", peaks + "it: {use: count_events, in: peaks, every: 0.104s}"},
      {"count_events",
       "risk: {use: avr, in: [truth, truth], tolerance: 1, every: 30}, it: {use: count_events, in: "
       "risk, every: 50}"},
      {"measure_events", measure("truth, signal")},
      {"measure_events", slow + measure("truth, slow")},
      {"measure_events", rates + fast + measure("rates, fast")},
      {"measure_events", spans + measure("spans, signal")},
      {"measure_events", spans + slow + measure("spans, slow", "")},
      {"measure_events", spans + fast + "long: {use: merge, in: [spans], within: 30}, " +
                             measure("long, fast", "before: 100")},
      {"epochs",
       peaks + "it: {use: epochs, in: [peaks, signal], before: 5, after: 3, baseline: true}",
       "it, it.average"},
      {"epochs", slow + "it: {use: epochs, in: [truth, slow], before: 9, after: 0}",
       "it, it.average"},
      {"augment",
       "it: {use: augment, in: {signal: signal, truth: truth}, flip: 0.5, stretch: 0.3, "
       "gain: 0.5, noise: 1, pieces: 0.5, segment: 64}",
       both_outputs},
      {"augment",
       "it: {use: augment, in: {signal: signal, truth: truth}, tilt: 1, mix: 1, event_gain: 1, "
       "amplify: 1, noise: 1, noise_slope: 1, background: 0.3, cut: 0.5, pieces: 1, "
       "transient: 0.5, segment: 96}",
       both_outputs},
      {"normalise",
       "cut: {use: augment, in: {signal: signal, truth: truth}, pieces: 1, segment: 100}, "
       "it: {use: normalise, in: cut, group: 7}"},
      {"train", windows + train + "steps: 12, passes: 2}", "it.signal, it.progress", true},
      {"train", windows + train + "online: true, history: 128}", "it.signal, it.progress"},
      {"write", "it: {use: write, in: signal, path: $sink, format: csv}", "signal"},
  };
}

/// Noise with gaps, labels and ignored ranges, with a period of 512 samples. Sample 0 is
/// missing only if `first_sample_missing` is set.
inline TestData create_test_signal(Index length, bool first_sample_missing = false) {
  constexpr Index period = 512;
  TestData data{
      {insert_gaps(create_noise(period, 1),
                   {{0, first_sample_missing}, {90, 91}, {93, 96}, {300, 360}}),
       insert_gaps(create_noise(period, 2), {{0, first_sample_missing}, {200, 202}, {310, 350}})},
      360};
  for (Samples& channel : data.channels) {
    channel.resize(length);
    for (Index i = period; i < length; ++i) channel[i] = channel[i - period];
  }
  for (Index i = 0; i < length; ++i) {
    if (Random(3)[i % period].draw_bernoulli(0.06)) data.labels.events.push_back({i});
    if (i % period == 420) data.labels.ignored.push_back({i, std::min(length, i + 30)});
  }
  return data;
}

/// The graph text of a NodeCase, with temporary files for `$source` and `$sink`.
class GraphFixture {
 public:
  GraphFixture(const NodeCase& node_case, const TestData& data) {
    std::filesystem::create_directories(directory_);
    std::ofstream(directory_ / "source", std::ios::binary)
        .write(reinterpret_cast<const char*>(data.channels[0].data()), 4 * data.size());
    text = format_test_graph(node_case.nodes, node_case.outputs) +
           fmt::format("params: {{length: {}, source: '{}', sink: '{}'}}", data.size(),
                       (directory_ / "source").string(), (directory_ / "sink").string());
  }
  GraphFixture(const GraphFixture&) = delete;
  GraphFixture& operator=(const GraphFixture&) = delete;
  ~GraphFixture() {
    std::error_code ignored_error;
    std::filesystem::remove_all(directory_, ignored_error);
  }

  /// Returns the contents of the `$sink` file, and removes the file.
  std::string consume_sink_file() const {
    std::ifstream file(directory_ / "sink", std::ios::binary);
    std::filesystem::remove(directory_ / "sink");
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::string text;

 private:
  std::filesystem::path directory_ =
      std::filesystem::temp_directory_path() / fmt::format("avrflow-invariant-{}", getpid());
};

}  // namespace avrflow::testing
