// The vectorised nodes against scalar loops in double precision.
#include "tests/nodes/signal/oracles.hpp"
#include "tests/targets.hpp"

namespace avrflow::testing {
namespace {

const std::vector<Range> vector_gaps{{40, 41}, {60, 63}, {150, 220}, {2047, 2049}};

struct RunningMean {
  double span;
  double value = 0;
  double count = 0;

  void add_value(double x) {
    count = std::min(count + 1, span);
    value += (x - value) / count;
  }
};

/// The reference for `normalise`. `x` must have only complete groups, and no constant run.
std::vector<double> compute_reference_normalisation(const Samples& x, int group,
                                                    double baseline_span, double span) {
  std::vector<double> y(x.size(), missing);
  RunningMean baseline{baseline_span / group};
  RunningMean root{span / group};
  double last_gain = std::numeric_limits<double>::infinity();
  for (Index first = 0; first < std::ssize(x); first += group) {
    const auto compute_group_mean = [&](const auto& values, auto function) {
      RunningMean mean{1e9, missing};
      for (Index i = first; i < first + group; ++i) {
        if (std::isnan(values[i])) continue;
        if (mean.count == 0) mean.value = 0;
        mean.add_value(function(values[i]));
      }
      return mean.value;
    };
    const auto interpolate_in_group = [&](double from, double to, Index i) {
      return from + (to - from) * static_cast<double>(i - first + 1) / group;
    };
    const double mean = compute_group_mean(x, std::identity());
    if (std::isnan(mean)) {
      baseline.count = 0;
      continue;
    }
    const double level = baseline.count > 0 ? baseline.value : mean;
    baseline.add_value(mean);
    for (Index i = first; i < first + group; ++i)
      y[i] = x[i] - interpolate_in_group(level, baseline.value, i);
    root.add_value(compute_group_mean(y, [](double h) { return std::sqrt(std::abs(h)); }));
    const double gain = 0.676 / (root.value * root.value);
    const double from = std::isinf(last_gain) ? gain : std::min(last_gain, 2 * gain);
    for (Index i = first; i < first + group; ++i) y[i] *= interpolate_in_group(from, gain, i);
    last_gain = gain;
  }
  return y;
}

TEST_CASE("normalise matches the running-mean reference for every group size") {
  Samples x = insert_gaps(create_noise(2400), vector_gaps);
  for (Index i = 0; i < std::ssize(x); ++i) x[i] = 5 + x[i] * (i < 1500 ? 1.0F : 40.0F);
  const int group = GENERATE(3, 8, 15, 16);
  INFO(group);
  const std::vector<double> uncompressed = compute_reference_normalisation(x, group, 90, 700);
  std::vector<double> compressed = uncompressed;
  for (double& y : compressed) y = std::copysign(std::log1p(std::abs(y)), y);
  const std::string node = fmt::format("normalise, baseline: 90, span: 700, group: {}", group);
  run_on_every_target([&] {
    CHECK(compute_max_error(run_single_node(node, {{x}}).channels[0], uncompressed) < 1e-3);
    CHECK(compute_max_error(run_single_node(node + ", compress: true", {{x}}).channels[0],
                            compressed) < 1e-4);
  });
}

TEST_CASE("the normaliser recovers from a large signal that displaced its baseline") {
  Samples x = create_noise(8000);
  for (Index i = 0; i < 4000; ++i) x[i] = 100 * (x[i] + 3);
  const std::string node = "normalise, span: 8192, recovery: 128";
  const Samples y = run_single_node(node, {{x}}).channels[0];
  const Samples expected =
      run_single_node(node, {{Samples(x.begin() + 4000, x.end())}}).channels[0];
  CHECK(compute_max_error(Samples(y.end() - 3000, y.end()),
                          std::vector<double>(expected.end() - 3000, expected.end())) < 0.3);
}

TEST_CASE("a constant run does not raise the normaliser's gain") {
  Samples x = create_noise(6000);
  std::fill(x.begin() + 1000, x.begin() + 5000, 0.0F);
  const int group = GENERATE(1, 16);
  run_on_every_target([&] {
    const Samples y = run_single_node(fmt::format("normalise, span: 300, group: {}", group),
                                      {.channels = {x}, .keep_constant = true})
                          .channels[0];
    CHECK(compute_max_error(slice_samples(y, {4900, 5100}), slice_samples(x, {4900, 5100})) < 1.5);
  });
}

std::vector<Index> find_reference_peaks(const Samples& x, double level, Index zone, Index behind,
                                        Index ahead) {
  const auto get_sample = [&](Index i) {
    return i < 0 || i >= std::ssize(x) || std::isnan(x[i]) ? 0 : x[i];
  };
  const auto sum_zone_terms = [&](Index i, auto term) {
    double sum = 0;
    for (Index k = -zone; k <= zone; ++k) sum += term(get_sample(i + k), static_cast<double>(k));
    return sum;
  };
  const auto sum = [&](Index i) {
    return sum_zone_terms(i, [](double v, double /*k*/) { return v; });
  };
  std::vector<Index> peak_indices;
  for (Index i = 0; i < std::ssize(x); ++i) {
    bool is_peak = !std::isnan(x[i]) && sum(i) >= level;
    for (Index j = i - behind; is_peak && j <= i + ahead; ++j)
      is_peak = j < i ? sum(j) + get_sample(j) < sum(i) + get_sample(i)
                      : sum(j) + get_sample(j) <= sum(i) + get_sample(i);
    if (!is_peak) continue;
    const double mass = sum_zone_terms(i, [](double v, double /*k*/) { return std::max(v, 0.0); });
    const double moment =
        sum_zone_terms(i, [](double v, double k) { return std::max(v, 0.0) * k; });
    peak_indices.push_back(i + static_cast<Index>(mass > 0 ? std::floor(moment / mass + 0.5) : 0));
  }
  std::ranges::sort(peak_indices);
  return peak_indices;
}

TEST_CASE("threshold matches a brute-force peak search") {
  // Multiples of 1/8 sum without rounding error, and produce many ties.
  Samples x = insert_gaps(create_noise(2300), vector_gaps);
  for (float& sample : x) sample = std::round(sample * 8) / 8;
  const auto [level, zone, behind, ahead] = GENERATE(table<double, Index, Index, Index>(
      {{1, 0, 1, 1}, {-1, 0, 2, 0}, {0.5, 0, 0, 0}, {1, 2, 9, 3}, {0, 1, 16, 17}, {2, 5, 0, 40}}));
  const std::string node = fmt::format("threshold, level: {}, zone: {}, spacing: {}, ahead: {}",
                                       level, zone, behind, ahead);
  INFO(node);
  const std::vector<Index> expected = find_reference_peaks(x, level, zone, behind, ahead);
  CHECK(expected.size() > 20);
  run_on_every_target([&] {
    std::vector<Index> peak_indices;
    for (const Event& event : run_single_node(node, {{x}}).events)
      peak_indices.push_back(event.sample);
    CHECK(peak_indices == expected);
  });
}

TEST_CASE("map's functions are accurate over the full range of sample values") {
  Samples x;
  // Larger samples are overload values.
  for (int power = -37; power <= 36; ++power)
    for (const double factor : {-3.0, -1.0, 0.88, 2.0})
      x.push_back(static_cast<float>(factor * std::pow(10, power)));
  using Oracle = double (*)(double);
  const std::map<std::string, Oracle> oracles{
      {"log", [](double v) { return std::log(std::abs(v) + std::numeric_limits<float>::min()); }},
      {"exp", [](double v) { return std::exp(v); }},
      {"tanh", [](double v) { return std::tanh(v); }},
      {"asinh", [](double v) { return std::asinh(v); }}};
  run_on_every_target([&] {
    for (const auto& [name, oracle] : oracles) {
      const Samples y = run_single_node("map, function: " + name, {{x}}).channels[0];
      for (std::size_t i = 0; i < x.size(); ++i) {
        INFO(name << " of " << x[i]);
        const double expected = std::min<double>(oracle(x[i]), std::numeric_limits<float>::max());
        CHECK(std::abs(y[i] - expected) <= 1e-5 * std::abs(expected) + 1e-36);
      }
    }
  });
}

}  // namespace
}  // namespace avrflow::testing
