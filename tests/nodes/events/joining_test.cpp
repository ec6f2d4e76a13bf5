#include "tests/catch.hpp"
#include "tests/run_yaml.hpp"

namespace avrflow::testing {
namespace {

using Events = std::vector<Event>;

/// Labels at `samples`, and a signal whose peaks are `peaks`.
TestData create_labels_and_peaks(const std::vector<Index>& samples, const Events& peaks) {
  TestData data{{Samples(1000)}, 100};
  for (const Index sample : samples) data.labels.events.push_back({sample});
  for (const Event& peak : peaks) data.channels[0][peak.sample] = peak.score;
  return data;
}

Collected run_with_peaks(const std::string& nodes, const TestData& data) {
  return run_yaml(format_test_graph("peaks: {use: threshold, in: signal, level: 0.1}, " + nodes),
                  data)[0];
}

TEST_CASE("merge keeps classes distinct") {
  const Collected y = run_with_peaks("it: {use: merge, in: [truth, peaks, truth]}",
                                     create_labels_and_peaks({5}, {{3, 2}, {5, 4}}));
  CHECK(y.type.names == std::vector<std::string>{"event", "a", "event_2"});
  CHECK(y.events == Events{{3, 2, 1}, {5, 1, 0}, {5, 4, 1}, {5, 1, 2}});
}

TEST_CASE("merge fuses nearby events into the highest-scoring one") {
  const TestData data =
      create_labels_and_peaks({0, 100, 200, 300, 998}, {{3, 2}, {97, 0.5F}, {204, 2}, {300, 1}});
  const Collected y = run_with_peaks("it: {use: merge, in: [truth, peaks], within: 30ms}", data);
  CHECK(y.type.width() == 1);
  CHECK(y.events == Events{{3, 2}, {100, 1}, {200, 1}, {204, 2}, {300, 1}, {998, 1}});
}

TEST_CASE("fusing streams intersects their ignored ranges") {
  TestData data = create_labels_and_peaks({}, {});
  data.labels.ignored = {{10, 20}, {500, 600}};
  const auto get_ignored_ranges = [&](const std::string& settings) {
    return run_with_peaks(
               "other: {use: generate, length: 1000}, it: {use: merge, " + settings + "}", data)
        .ignored;
  };
  CHECK(get_ignored_ranges("in: [other.truth, truth]") == data.labels.ignored);
  CHECK(get_ignored_ranges("in: [truth, truth], within: 1") == data.labels.ignored);
  CHECK(get_ignored_ranges("in: [truth, other.truth], within: 1").empty());
}

TEST_CASE("gate splits events by their distance from another stream") {
  const Index within = GENERATE(0, 3, 20);
  const auto out = run_yaml(fmt::format(
      "nodes:\n"
      "  a: {{use: generate, seed: 1, shape: steps, directions: true}}\n"
      "  b: {{use: generate, seed: 2, gap: 30}}\n"
      "  near: {{use: gate, in: {{events: a.truth, by: b.truth}}, within: {0}}}\n"
      "  away: {{use: gate, in: {{events: a.truth, by: b.truth}}, within: {0}, keep: away}}\n"
      "outputs: [a.truth, b.truth, near, away]",
      within));
  Events near;
  Events away;
  for (const Event& event : out[0].events) {
    const auto is_near = [&](const Event& other) {
      return std::abs(other.sample - event.sample) <= within;
    };
    (std::ranges::any_of(out[1].events, is_near) ? near : away).push_back(event);
  }
  CHECK(std::min(near.size(), away.size()) > 5);
  CHECK(out[2].events == near);
  CHECK(out[3].events == away);
}

TEST_CASE("interval's rate is robust to one missed event, and is NaN across a gap") {
  TestData data = create_labels_and_peaks({10, 60, 110, 210, 260, 700, 780}, {});
  data.labels.ignored = {{300, 650}};
  const Collected y = run_with_peaks("it: {use: interval, in: truth}", data);
  REQUIRE(y.get_row_count() == 7);
  CHECK(y.type.names[0] == "sample");
  CHECK(y.get_field("sample", 3) == 210);
  CHECK(y.get_field("time_s", 3) == 2.1);
  CHECK(y.get_field("interval", 3) == 100);
  CHECK(y.get_field("interval_s", 3) == 1);
  for (const Index row : {1, 2, 3, 4}) CHECK(y.get_field("per_minute", row) == 120);
  for (const Index row : {0, 5}) CHECK(std::isnan(y.get_field("per_minute", row)));
  CHECK(y.get_field("per_minute", 6) == 75);

  data.rate.reset();
  const Collected without_rate = run_with_peaks("it: {use: interval, in: truth}", data);
  CHECK(without_rate.get_field("interval") == 80);
  CHECK(std::isnan(without_rate.get_field("per_minute")));
}

}  // namespace
}  // namespace avrflow::testing
