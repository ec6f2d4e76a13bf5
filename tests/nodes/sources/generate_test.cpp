#include <numbers>

#include "nodes/math/gaussian.hpp"
#include "tests/catch.hpp"
#include "tests/run_yaml.hpp"

namespace avrflow::testing {
namespace {

struct GeneratorOutput {
  Samples signal;
  std::vector<Event> labels;
};

GeneratorOutput run_generator(const std::string& settings) {
  auto out =
      run_yaml("nodes: {it: {use: generate, " + settings + "}}\noutputs: [it.signal, it.truth]");
  return {out[0].channels[0], out[1].events};
}

/// The mean of x[i] x[i + lag].
double compute_autocorrelation(const Samples& x, Index lag = 0) {
  return std::inner_product(x.begin() + lag, x.end(), x.begin(), 0.0) / (std::ssize(x) - lag);
}

TEST_CASE("Gaussian noise has the normal distribution, including its tails") {
  Samples x(1'000'000);
  Random random(1);
  draw_gaussian(random, 2, x);
  for (const double z : {-3.7, -2.0, -0.6, 0.0, 0.1, 1.0, 3.0, 3.7}) {
    const double probability = std::erfc(z / std::numbers::sqrt2) / 2;
    const auto exceedance_count = std::ranges::count_if(x, [&](float v) { return v > 2 * z; });
    CHECK(exceedance_count ==
          Approx(1e6 * probability).margin(4 * std::sqrt(1e6 * probability * (1 - probability))));
  }
}

TEST_CASE("pulse labels match the pulse positions, with a mean distance of gap") {
  const double gap = GENERATE(5, 10, 1000);
  const auto [x, labels] = run_generator(fmt::format("length: 200000, noise: 0, gap: {}", gap));
  CHECK(labels.size() == Approx(2e5 / gap).margin(3 * std::sqrt(2e5 / gap)));
  std::vector<Event> pulses;
  for (Index i = 0; i < std::ssize(x); ++i)
    if (x[i] != 0) pulses.push_back({i});
  CHECK(pulses == labels);
  CHECK(std::ranges::adjacent_find(
            labels, [](auto a, auto b) { return b.sample - a.sample < 5; }) == labels.end());
  CHECK(std::accumulate(x.begin(), x.end(), 0.0) / labels.size() == Approx(0.5).margin(0.06));
}

TEST_CASE("the noise is low-pass filtered for pulses, and white for steps") {
  // White noise through a unit-sum Gaussian of width s has the variance 1 / (2 s sqrt(pi)).
  const Samples smooth = run_generator("length: 200000, gap: 1e12").signal;
  CHECK(compute_autocorrelation(smooth) ==
        Approx(1 / (4 * std::sqrt(std::numbers::pi))).epsilon(0.03));
  CHECK(compute_autocorrelation(smooth, 4) / compute_autocorrelation(smooth) ==
        Approx(std::exp(-1)).margin(0.02));
  Samples white = run_generator("shape: steps, length: 200000").signal;
  const Samples clean = run_generator("shape: steps, length: 200000, noise: 0").signal;
  std::ranges::transform(white, clean, white.begin(), std::minus());
  CHECK(compute_autocorrelation(white) == Approx(0.09).epsilon(0.02));
  CHECK(compute_autocorrelation(white, 1) == Approx(0).margin(0.001));
  CHECK(compute_autocorrelation(clean) == Approx(1).epsilon(0.06));
}

TEST_CASE("a step's label is the first sample of the new level") {
  const auto [x, labels] =
      run_generator("shape: steps, length: 100000, noise: 0, directions: true");
  std::vector<Event> steps;
  for (Index i = 1; i < std::ssize(x); ++i)
    if (x[i] != x[i - 1]) steps.push_back({.sample = i, .label = x[i] > x[i - 1]});
  CHECK(steps == labels);
  CHECK(labels.size() == Approx(5000).epsilon(0.05));
}

TEST_CASE("jitter shifts only the labels, uniformly, and clamps them to the signal") {
  const GeneratorOutput exact = run_generator("length: 60000, seed: 3");
  const GeneratorOutput jittered = run_generator("length: 60000, seed: 3, jitter: 1");
  CHECK(exact.signal == jittered.signal);
  CHECK(exact.signal != run_generator("length: 60000, seed: 4").signal);
  REQUIRE(exact.labels.size() == jittered.labels.size());
  std::map<Index, int> shifts;
  for (std::size_t i = 0; i < exact.labels.size(); ++i)
    ++shifts[jittered.labels[i].sample - exact.labels[i].sample];
  CHECK(shifts.size() == 3);
  for (const Index shift : {-1, 0, 1}) CHECK(shifts[shift] == Approx(2000).epsilon(0.08));

  const auto clamped_labels = run_generator("length: 100, jitter: 500").labels;
  CHECK(clamped_labels.size() == run_generator("length: 100").labels.size());
  CHECK(clamped_labels.front().sample == 0);
  CHECK(clamped_labels.back().sample == 99);
}

TEST_CASE("generate's output differs between passes only if fresh is true") {
  const bool fresh = GENERATE(false, true);
  const FlatGraph graph = expand(parse_graph(
      fmt::format("nodes: {{it: {{use: generate, fresh: {}}}}}\noutputs: [it]", fresh)));
  const auto generate_first_sample = [&](int pass) {
    Job job;
    job.pass_index = pass;
    const Plan plan(graph, job, nullptr);
    Signal signal(1, {0, 1});
    std::vector<Event> labels;
    const std::vector<Output> out{{.signal = signal.get_span()}, {.events = &labels}};
    dynamic_cast<Source&>(*plan.stages.back().node).supply_frames({0, 1}, out);
    return signal.get_view()[0][0];
  };
  CHECK((generate_first_sample(0) != generate_first_sample(1)) == fresh);
}

}  // namespace
}  // namespace avrflow::testing
