// Serialization and chunked streaming of a trained model.
#include "graphs/spec/yaml.hpp"
#include "graphs/tasks/detect/detect.hpp"
#include "graphs/tasks/train/train.hpp"
#include "tests/catch.hpp"
#include "tests/run_yaml.hpp"

namespace avrflow::testing {
namespace {

TestData create_spike_data(std::uint64_t seed) {
  TestData data{{create_noise(6000, seed)}, 100};
  for (Index position = 20; position < data.size(); position += 37 + position % 11) {
    data.channels[0][position] += 8;
    data.labels.events.push_back({position});
  }
  return data;
}

const Graph& get_trained_model() {
  static const TestData data = create_spike_data(1);
  static const Graph trained_model =
      train({create_test_recording(data)}, {{.tolerance = {2}, .effort = 0.03}});
  return trained_model;
}

TEST_CASE("a reloaded model produces bit-identical events") {
  const TestData test_data = create_spike_data(2);
  const std::string text = format_yaml(get_trained_model()->root);
  const auto original_events =
      Detector(get_trained_model()).detect(create_test_recording(test_data)).events;
  CHECK(std::abs(std::ssize(original_events) - std::ssize(test_data.labels.events)) < 15);
  CHECK(Detector(parse_graph(text)).detect(create_test_recording(test_data)).events ==
        original_events);
  CHECK(format_yaml(parse_graph(text)->root) == text);
}

TEST_CASE("streaming matches batch detection for any chunk sizes") {
  const TestData test_data = create_spike_data(3);
  const Detector detector(get_trained_model());
  Stream stream(detector, test_data.rate);
  Random random(1);
  std::vector<Event> events;
  for (std::span remaining_samples(test_data.channels[0]); !remaining_samples.empty();) {
    const auto chunk_size = std::min<std::size_t>(random.draw_index(90), remaining_samples.size());
    std::ranges::copy(stream.push(remaining_samples.first(chunk_size)), std::back_inserter(events));
    remaining_samples = remaining_samples.subspan(chunk_size);
  }
  std::ranges::copy(stream.finish(), std::back_inserter(events));
  CHECK(events == detector.detect(create_test_recording(test_data)).events);
}

}  // namespace
}  // namespace avrflow::testing
