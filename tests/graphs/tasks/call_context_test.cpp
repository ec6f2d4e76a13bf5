// Warnings and cancellation belong to one call, and errors carry their settings as data.
#include <future>

#include "graphs/tasks/detect/detect.hpp"
#include "tests/catch.hpp"

namespace avrflow {
namespace {

/// A pulse in every 100 samples, and one gap.
std::vector<float> create_pulses_with_gap() {
  std::vector<float> samples(100'000);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = i % 100 == 50 ? 1 : 0.01F * (i % 3);
  std::fill_n(samples.begin() + 70'010, 20, missing);
  return samples;
}

TEST_CASE("each call gets its own warnings, from every thread") {
  const Detector detector(load_graph("pulse"));
  const std::vector<float> samples = create_pulses_with_gap();
  const auto collect_warnings = [&] {
    std::vector<std::string> warnings;
    CallContext context;
    context.warning_handler = [&](const std::string& message) { warnings.push_back(message); };
    const CallScope scope(&context);
    std::vector recordings(
        4, Recording(SignalView{samples.data(), 0, 1, {0, std::ssize(samples)}}, std::nullopt));
    Collector events;
    detector.detect(recordings, events, {.threads = 2});
    return warnings;
  };
  auto concurrent = std::async(std::launch::async, collect_warnings);
  const std::vector<std::string> warnings = collect_warnings();
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find("70010") != std::string::npos);
  CHECK(concurrent.get() == warnings);
}

TEST_CASE("a stop token cancels its own call alone") {
  const Detector detector(load_graph("pulse"));
  const std::vector<float> samples = create_pulses_with_gap();
  const std::span head = std::span(samples).first(10'000);
  const std::vector<Event> expected = detector.detect(head, std::nullopt);
  REQUIRE(expected.size() >= 100);
  Stream other(detector, std::nullopt);
  const std::stop_source stop_source;
  CallContext context;
  context.stop_token = stop_source.get_token();
  stop_source.request_stop();
  {
    const CallScope scope(&context);
    CHECK_THROWS_AS(Stream(detector, std::nullopt).push(head), Interrupted);
    CHECK(std::async(std::launch::async, [&] { return other.push(head).size(); }).get() ==
          expected.size());
  }
  CHECK(detector.detect(head, std::nullopt) == expected);
}

TEST_CASE("an error lists the settings that its message names") {
  const std::vector<float> samples(1000);
  std::vector<std::string> names;
  try {
    Detector(load_graph("ecg")).detect(samples, 0.004);
  } catch (const Error& error) {
    for (const Setting& setting : error.settings)
      names.push_back(setting.name + "=" + setting.value);
  }
  CHECK(names == std::vector<std::string>{"rate=250"});
}

}  // namespace
}  // namespace avrflow
