#include "nodes/contract/channels.hpp"
#include "tests/catch.hpp"
#include "tests/nodes/signal/oracles.hpp"

namespace avrflow::testing {
namespace {

using Names = std::vector<std::string>;

TEST_CASE("channel lookup tries the exact name, then the index, then ignores case") {
  const Names names{"1", "ecg", "ECG", "Resp"};
  CHECK(select_channels(names, {"1", "2", "ECG", "resp", "0"}) == std::vector{0, 2, 2, 3, 0});
  CHECK(select_channels(names, {}) == std::vector{0, 1, 2, 3});
  CHECK_THROWS_WITH(select_channels(names, {"4"}), contains_substring("count from 0"));
  CHECK_THROWS_WITH(select_channels(names, {"Rasp"}), contains_substring("did you mean \"Resp\""));
  CHECK_THROWS_WITH(select_channels(names, {"-1"}), contains_substring("no channel"));
  CHECK(make_names_unique({"a", "a", "a_2", "a"}) == Names{"a", "a_3", "a_2", "a_4"});
}

TEST_CASE("select reorders and repeats channels") {
  const Collected y = run_single_node("select, channels: [b, 0, B]", {{{1, 2}, {3, 4}}});
  CHECK(y.channels == std::vector<Samples>{{3, 4}, {1, 2}, {3, 4}});
  CHECK(y.type.names == Names{"b", "a", "b_2"});
}

TEST_CASE("combine works channel by channel, and keeps gaps") {
  const TestData data{{{1, 5, missing, 2}, {4, 3, 7, missing}}};
  const auto run_combine = [&](const std::string& operation) {
    return run_yaml(format_test_graph("b: {use: select, in: signal, channels: b},"
                                      "it: {use: combine, in: [signal, b], operation: " +
                                      operation + "}"),
                    data)[0];
  };
  const auto [operation, expected] = GENERATE(table<std::string, Samples>({
      {"sum", {5, 8, missing, missing}},
      {"difference", {-3, 2, missing, missing}},
      {"product", {4, 15, missing, missing}},
      {"min", {1, 3, missing, missing}},
      {"max", {4, 5, missing, missing}},
  }));
  CHECK(compute_max_error(run_combine(operation).channels.at(0), expected) == 0);
  CHECK(run_combine(operation).channels.size() == 2);
  CHECK(run_combine("stack").type.names == Names{"a", "b", "b_2"});
  CHECK(compute_max_error(run_combine("stack").channels.at(2), data.channels[1]) == 0);
  CHECK_THROWS_WITH(
      run_yaml(format_test_graph("three: {use: select, in: signal, channels: [a, a, a]},"
                                 "it: {use: combine, in: [signal, three], operation: sum}"),
               data),
      contains_substring("only be stacked"));
}

TEST_CASE("map applies its function, then gain and offset, then the limits") {
  const auto [settings, expected] = GENERATE(table<std::string, Samples>({
      {"function: abs", {4, 0, 1, missing}},
      {"function: square, gain: 2, offset: 1, high: 9", {9, 1, 3, missing}},
      {"function: sqrt", {2, 0, 1, missing}},
      {"function: negate, low: -0.5", {4, 0, -0.5F, missing}},
      {"function: sign", {-1, 0, 1, missing}},
      {"function: log", {1.386294F, -87.33655F, 0, missing}},
      {"function: exp", {0.018316F, 1, 2.718282F, missing}},
      {"function: tanh", {-0.999329F, 0, 0.761594F, missing}},
      {"function: asinh", {-2.094713F, 0, 0.881374F, missing}},
  }));
  INFO(settings);
  CHECK(compute_max_error(run_single_node("map, " + settings, {{{-4, 0, 1, missing}}}).channels[0],
                          expected) < 1e-5);
  CHECK(std::isfinite(run_single_node("map, function: exp", {{{1000}}}).channels[0][0]));
}

TEST_CASE("mend interpolates only short gaps with a present sample on each side") {
  Samples ramp(300);
  std::iota(ramp.begin(), ramp.end(), 0);
  const Samples x = insert_gaps(ramp, {{0, 1}, {5, 6}, {7, 9}, {20, 23}, {200, 201}, {299, 300}});
  CHECK(compute_max_error(run_single_node("mend", {{x}}).channels[0],
                          insert_gaps(ramp, {{0, 1}, {20, 23}, {299, 300}})) == 0);
  CHECK(compute_max_error(run_single_node("mend, longest: 30ms", {{x}, 100}).channels[0],
                          insert_gaps(ramp, {{0, 1}, {299, 300}})) == 0);
}

TEST_CASE("mend masks a constant lead-in, except for a step to another constant level") {
  const auto run_mend = [](Samples x, Range flat, float level) {
    std::fill_n(x.begin() + flat.begin, flat.size(), level);
    return std::pair(x, run_single_node("mend, longest: 4, lead_in: true", {{x}}).channels[0]);
  };
  for (const Index length : {0, 16, 17, 60, 100}) {
    const auto [x, y] = run_mend(create_noise(100), {0, length}, 7);
    CHECK(compute_max_error(y, insert_gaps(x, {{16, std::max<Index>(length, 16)}})) == 0);
  }
  const auto [stuck, retained] = run_mend(create_noise(100), {1, 60}, 7);
  CHECK(compute_max_error(retained, stuck) == 0);
  const auto [step, step_output] = run_mend(Samples(100, 1), {0, 60}, 7);
  CHECK(compute_max_error(step_output, insert_gaps(step, {{16, 58}})) == 0);
}

TEST_CASE("each segment that augment cuts is normalised independently") {
  const Samples x = create_noise(512);
  const auto graph = format_test_graph(
      "cut: {use: augment, in: {signal: signal, truth: truth}, pieces: 1, segment: 256}, "
      "it: {use: normalise, in: cut}");
  const Samples y = run_yaml(graph, {{x}})[0].channels[0];
  for (Index begin = 0; begin < 512; begin += 128) {
    const Range retained{begin, begin + 64};
    CHECK(compute_max_error(
              slice_samples(y, retained),
              run_single_node("normalise", {{slice_samples(x, retained)}}).channels[0]) < 1e-6);
    CHECK(std::isnan(y[begin + 96]));
  }
}

TEST_CASE("level subtracts each window's mean, and makes the slope into the centre positive") {
  const Index hop = GENERATE(1, 3);
  const Samples x = insert_gaps(create_noise(100), {{30, 31}, {50, 60}});
  Samples flipped = x;
  for (float& sample : flipped) sample = 5 - sample;
  const auto graph = format_test_graph(
      fmt::format("windows: {{use: window, in: signal, before: 3, after: 2, hop: {}}}, "
                  "it: {{use: level, in: windows}}",
                  hop));
  const Collected y = run_yaml(graph, {{x, flipped}})[0];
  REQUIRE(y.type.width() == 12);
  CHECK(y.type.clock.stride == hop);
  for (Index k = -3; k <= 2; ++k) {
    std::vector<double> expected;
    for (Index p = 0; p < 100; p += hop) {
      double mean = 0;
      double rise = x[p] - get_held_sample(x, p - 1, p);
      for (Index i = p - 3; i <= p + 2; ++i) {
        mean += get_held_sample(x, i, p) / 6;
        if (rise == 0) rise = x[p] - get_held_sample(x, i, p);
      }
      expected.push_back((get_held_sample(x, p + k, p) - mean) * (rise < 0 ? -1 : 1));
    }
    CHECK(compute_max_error(y.channels[k + 3], expected) < 1e-5);
    CHECK(compute_max_error(y.channels[k + 9], expected) < 1e-5);
  }
}

TEST_CASE("sizes above the limits are rejected") {
  const std::string node =
      GENERATE("window, before: 1e12", "mend, longest: 1e9", "edge, scale: 1e14",
               "bands, hop: 1e12", "resample, rate: 0.02, reach: 64");
  CHECK_THROWS_WITH(run_single_node(node, {{{0}}, 1000}), contains_substring("limit"));
}

}  // namespace
}  // namespace avrflow::testing
