#include <cmath>

#include "graphs/plan/explain.hpp"
#include "tests/catch.hpp"
#include "tests/run_yaml.hpp"

namespace avrflow::testing {
namespace {

using Events = std::vector<Event>;

const std::string snap_prefix = "it: {use: snap, in: {events: truth, signal: signal}, ";

/// Gaussian bumps with `heights` by position, on a steep ramp with an offset of 500.
TestData create_bump_data(const std::map<Index, float>& heights, const Events& labels) {
  TestData data{{Samples(1000)}, 100};
  for (Index i = 0; i < data.size(); ++i) {
    data.channels[0][i] = 500 + 0.05F * i;
    for (const auto& [position, height] : heights)
      data.channels[0][i] += height * std::exp(-std::pow((i - position) / 2.0F, 2.0F) / 2);
  }
  data.labels.events = labels;
  return data;
}

TEST_CASE("snap moves events to the strongest deflection, of either sign") {
  TestData data = create_bump_data({{3, 2}, {100, 1}, {114, -2}, {300, 1}, {330, 9}, {996, 2}},
                                   {{8, 0.5F}, {105, 1}, {292, 1}, {999, 1}});
  data.labels.ignored = {{500, 600}};
  const Collected y =
      run_yaml(format_test_graph(snap_prefix + "within: 100ms, width: 3}"), data)[0];
  CHECK(y.events == Events{{3, 0.5F}, {114, 1}, {300, 1}, {996, 1}});
  CHECK(y.ignored == data.labels.ignored);
}

TEST_CASE("snap agrees with a search in double precision") {
  constexpr Index within = 30;
  constexpr Index half_width = 10;
  TestData data{{create_noise(5000)}};
  std::vector<Index> expected;
  for (Index position = 50; position < 4950; position += 70) {
    data.labels.events.push_back({position});
    const auto compute_magnitude = [&](Index centre) {
      const auto window =
          std::span(data.channels[0]).subspan(centre - half_width, 2 * half_width + 1);
      const double mean = std::accumulate(window.begin(), window.end(), 0.0) / window.size();
      double sum = 0;
      for (Index k = -half_width; k <= half_width; ++k)
        sum += (1 - k * k / 6.25) * std::exp(-k * k / 12.5) * (window[k + half_width] - mean);
      return std::abs(sum);
    };
    Index best_position = position;
    for (Index centre = position - within; centre <= position + within; ++centre)
      if (compute_magnitude(centre) > compute_magnitude(best_position)) best_position = centre;
    expected.push_back(best_position);
  }
  const Collected y = run_yaml(format_test_graph(snap_prefix + "within: 30, width: 2.5}"), data)[0];
  CHECK(std::ranges::equal(y.events, expected, {}, &Event::sample));
}

TEST_CASE("snap keeps the highest score of coincident events, for any block size") {
  TestData data = create_bump_data({{100, 1}}, {{91, 0.5F}, {95, 2, 1}, {109, 3}});
  data.labels.classes = {"a", "b"};
  const RunOptions options{.threads = 1, .block = GENERATE(1, 1000)};
  CHECK(
      run_yaml(format_test_graph(snap_prefix + "within: 10, width: 3}"), data, options)[0].events ==
      Events{{100, 3}, {100, 2, 1}});
}

TEST_CASE("snap does not move an event in a constant run or a gap") {
  TestData data{{insert_gaps(Samples(1000, 7), {{200, 300}})}};
  data.labels.events = {{100}, {198}, {250}};
  CHECK(run_yaml(format_test_graph(snap_prefix + "within: 10, width: 3}"), data)[0].events ==
        data.labels.events);
}

/// An event every 100.3 samples: a positive wave, and 6 samples later a negative one whose height
/// is `get_ratio(event index)` times as large.
TestData create_biphasic_data(int event_count, const std::function<double(int)>& get_ratio) {
  TestData data{{Samples(101 * (event_count + 1UL))}, 100};
  const auto compute_wave = [](double t) { return std::exp(-t * t / 8); };
  for (int n = 0; n < event_count; ++n) {
    const double position = 100.3 * (n + 1);
    const Index sample = std::llround(position);
    data.labels.events.push_back({sample + n % 7});
    for (Index i = sample - 30; i < sample + 30; ++i)
      data.channels[0][i] = static_cast<float>(compute_wave(i - position) -
                                               get_ratio(n) * compute_wave(i - position - 6));
  }
  return data;
}

/// The distance of each event from the positive wave of `create_biphasic_data`.
std::vector<double> measure_wave_distances(const TestData& data, int template_count) {
  const std::string node =
      fmt::format("{}within: 15, width: 3, templates: {}}}", snap_prefix, template_count);
  const Collected y = run_yaml(format_test_graph(node), data)[0];
  REQUIRE(y.events.size() == data.labels.events.size());
  std::vector<double> distances;
  for (int n = 0; const Event& event : y.events) {
    CHECK(std::abs(event.offset) <= 0.5F);
    distances.push_back(static_cast<double>(event.sample) + event.offset - 100.3 * ++n);
  }
  return distances;
}

TEST_CASE("snap with templates stays on one of two similar waves, finer than a sample") {
  const TestData data = create_biphasic_data(40, [](int n) { return n % 2 ? 1.15 : 0.87; });
  const auto compute_spread = [&](int template_count) {
    const auto [low, high] = std::ranges::minmax(measure_wave_distances(data, template_count));
    return high - low;
  };
  CHECK(compute_spread(0) > 5);
  CHECK(compute_spread(4) < 0.4);
}

TEST_CASE("snap with templates moves each shape to its own dominant wave") {
  const auto distances =
      measure_wave_distances(create_biphasic_data(40, [](int n) { return n % 3 ? 0.2 : 5; }), 4);
  for (std::size_t n = 0; n < distances.size(); ++n)
    CHECK(std::abs(distances[n] - (n % 3 ? 0 : 6)) < 0.7);
}

TEST_CASE("snap with templates changes wave once if the shape drifts") {
  const auto distances = measure_wave_distances(
      create_biphasic_data(400, [](int n) { return std::min(std::pow(16, n / 200.0) / 4, 4.0); }),
      4);
  CHECK(std::ranges::is_partitioned(distances, [](double distance) { return distance < 3; }));
  CHECK(distances.front() < 3);
  CHECK(distances.back() > 3);
}

TEST_CASE("snap's signal look-ahead does not add to the delay of its event input") {
  const auto compute_snap_delay = [](Index spacing) {
    const TestData data{{Samples(10)}};
    const std::string nodes = fmt::format(
        "peaks: {{use: threshold, in: signal, spacing: {}}}, "
        "it: {{use: snap, in: {{events: peaks, signal: signal}}, within: 10, width: 3}}",
        spacing);
    return Explanation(PlannedGraph(format_test_graph(nodes), data).plan).delay;
  };
  CHECK(compute_snap_delay(100) == 100 + 10);
  CHECK(compute_snap_delay(1) == 10 + 4 * 3 + 10);
}

}  // namespace
}  // namespace avrflow::testing
