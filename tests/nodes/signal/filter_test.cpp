#include "nodes/math/dsp/resampler.hpp"
#include "tests/nodes/signal/oracles.hpp"
#include "tests/targets.hpp"

namespace avrflow::testing {
namespace {

const std::vector<Range> gaps{{0, 2}, {40, 41}, {60, 63}, {64, 65}, {150, 220}};

TEST_CASE("fir is a convolution that holds the last present sample across gaps") {
  const Index size = GENERATE(1, 2, 8, 33);
  const Index ahead = GENERATE_COPY(Index{0}, size / 2, size - 1);
  const Samples x = insert_gaps(create_noise(400), gaps);
  const Samples weights = create_noise(size, 2);
  const std::vector<double> taps(weights.begin(), weights.end());
  std::vector<double> expected(x.size());
  for (Index n = 0; n < std::ssize(x); ++n)
    for (Index k = 0; k < size; ++k) expected[n] += taps[k] * get_held_sample(x, n + ahead - k, n);
  std::string tap_list;
  for (const double tap : taps) tap_list += fmt::format("{}, ", tap);
  run_on_every_target([&] {
    const auto y = run_single_node(fmt::format("fir, taps: [{}], ahead: {}", tap_list, ahead),
                                   {{create_noise(400, 3), x}});
    CHECK(compute_max_error(y.channels[1], expected) < 1e-5);
  });
}

TEST_CASE("fir compensates for the delay of symmetric taps") {
  CHECK(run_single_node("fir, taps: [1, 2, 1]", {{{0, 0, 1, 0, 0}}}).channels[0] ==
        Samples{0, 1, 2, 1, 0});
  CHECK_THROWS_WITH(run_single_node("fir, taps: [1, 2], ahead: 2", {{{0}}}),
                    contains_substring("less than the 2"));
  CHECK_THROWS_WITH(run_single_node("fir, taps: []", {{{0}}}), contains_substring("at least one"));
}

TEST_CASE("the step operators have the known taps") {
  const auto [name, taps] = GENERATE(table<std::string, Samples>({
      {"sarkar_boyer", {.1866F, .2957F, .2304F, .1411F}},
      {"spacek", {.1745F, .3265F, .2931F, .1665F}},
      {"boie_cox", {.1293F, .2960F, .2871F, .1785F}},
      {"canny", {.1322F, .3007F, .2880F, .1756F}},
      {"petrou_kittler", {.1452F, .3230F, .3175F, .1839F}},
      {"shen_castan", {.3049F, .2120F, .1473F, .1024F}},
  }));
  INFO(name);
  Samples x(200);
  x[100] = 1;
  const Samples y = run_single_node("edge, operator: " + name, {{x}}).channels[0];
  CHECK(compute_max_error(slice_samples(y, {101, 105}), taps) < 2e-4);
  CHECK(y[100] == y[101]);

  std::fill(x.begin() + 100, x.end(), -3);
  for (const char* scale : {"0", "0.4", "1.6", "7"}) {
    const Samples step =
        run_single_node(fmt::format("edge, operator: {}, scale: {}", name, scale), {{x}})
            .channels[0];
    CHECK(std::ranges::max_element(step) - step.begin() == 100);
    CHECK(step[100] == Approx(3));
    CHECK(step.back() < 1e-4);
  }
}

TEST_CASE("resample preserves a tone and its phase at any rate") {
  const double input_rate = GENERATE(128, 250.4, 500, 512.414, 720, 1000, 44100);
  INFO(input_rate);
  const auto size = static_cast<Index>(input_rate);
  const TestData data{{create_tone(size, 25 / input_rate)}, input_rate};
  run_on_every_target([&] {
    const Collected y = run_single_node("resample, rate: 360", data);
    const Index frame_count = std::ssize(y.channels[0]);
    CHECK(frame_count == static_cast<Index>((size - 1) * 360 / input_rate) + 1);
    CHECK(*y.type.clock.get_frame_rate() == Approx(360).epsilon(1e-13));
    const Range interior{12, frame_count - 12};
    CHECK(compute_max_error(slice_samples(y.channels[0], interior),
                            slice_samples(create_tone(frame_count, 25. / 360), interior)) < 0.006);
  });
}

TEST_CASE("resample keeps a constant exactly, up to edges and gaps") {
  const double input_rate = GENERATE(128, 512.414, 5000);
  const Samples x = insert_gaps(Samples(1000, 1234.567F), gaps);
  const Collected y = run_single_node("resample, rate: 360", {{x}, input_rate});
  Samples expected(y.channels[0].size());
  for (Index j = 0; j < std::ssize(expected); ++j)
    expected[j] = x.at(y.type.clock.step.scale_index_floor(j));
  CHECK(compute_max_error(y.channels[0], expected) == 0);
}

TEST_CASE("resample attenuates frequencies above Nyquist, and requires a rate") {
  const Samples y =
      run_single_node("resample, rate: 360", {{create_tone(1000, 0.3)}, 1000}).channels[0];
  CHECK(compute_max_error(slice_samples(y, {10, 350}), Samples(340)) < 0.004);
  const Samples x = create_noise(50);
  CHECK(run_single_node("resample, rate: 360", {{x}, 360.0000001}).channels[0] == x);
  CHECK_THROWS_WITH(run_single_node("resample, rate: 360", {{x}}), contains_substring("`rate`"));
  CHECK_THROWS_WITH(run_single_node("resample, rate: 1e9", {{x}, 1}),
                    contains_substring("256 times"));
}

TEST_CASE("the nearest ratio has a relative error within 1e-9, and num * den below 2^62") {
  Random random(1);
  double max_error = 0;
  double max_product = 0;
  for (int i = 0; i < 20'000; ++i) {
    // Values close to a simple fraction need the largest numerator and denominator.
    const double value =
        i % 2 ? std::exp2(random.draw_uniform(-8, 16))
              : (1 + random.draw_index(9)) * (1 + std::exp(random.draw_uniform(-25, -5))) / 3;
    const Ratio ratio = find_nearest_ratio(value);
    max_error = std::max(max_error, std::abs(ratio.get_value() / value - 1));
    max_product = std::max(max_product, 1.0 * ratio.num * ratio.den);
  }
  CHECK(max_error <= 1e-9);
  CHECK(max_product < 0x1p62);
  CHECK(find_nearest_ratio(512.414 / 360) == Ratio{256'207, 180'000});
}

TEST_CASE("the resampler's positions are exact at large stream offsets") {
  const Ratio hop = find_nearest_ratio(512.414 / 360);
  const Index large_offset = hop.den << 24;
  Resampler resampler(hop);
  Signal in(1, {-50, 250});
  std::ranges::copy(create_noise(300), in.get_span()[0].begin());
  Signal early(1, {0, 100});
  Signal late(1, {large_offset, large_offset + 100});
  resampler.resample_signal(in.get_view(), early.get_span());
  resampler.resample_signal(in.get_view().renumber_frames((hop.num << 24) - 50), late.get_span());
  CHECK(std::ranges::equal(early.get_view()[0], late.get_view()[0]));
}

TEST_CASE("decimate preserves the pass band and its phase, and attenuates the stop band") {
  const int factor = GENERATE(2, 5);
  const auto measure_gain = [&](double cycles) {
    const Collected y = run_single_node(fmt::format("decimate, factor: {}", factor),
                                        {{create_tone(200 * factor, cycles / factor)}});
    CHECK(y.type.clock.stride == factor);
    return compute_phasor(y.channels[0], cycles, {50, 150});
  };
  for (const double cycles : {0.02, 0.15, 0.3}) CHECK(std::abs(measure_gain(cycles) - 1.0) < 0.005);
  for (const double cycles : {0.51, 0.6, 0.93}) CHECK(std::abs(measure_gain(cycles)) < 0.00316);
}

TEST_CASE("iir has the response of its analogue prototypes") {
  const int order = GENERATE(1, 2, 5);
  const double frequency_hz = GENERATE(2, 10, 25, 50, 52, 110);
  const auto prewarp_frequency = [](double f) { return std::tan(pi * f / 500); };
  const auto compute_butterworth_gain = [&](double ratio) {
    return 1 / std::sqrt(1 + std::pow(ratio, 2 * order));
  };
  const auto measure_gain = [&](const std::string& settings) {
    const auto y = run_single_node(fmt::format("iir, order: {}, {}", order, settings),
                                   {{create_tone(2000, frequency_hz / 500)}, 500});
    return std::abs(compute_phasor(y.channels[0], frequency_hz / 500, {1500, 2000}));
  };
  const double low =
      compute_butterworth_gain(prewarp_frequency(10) / prewarp_frequency(frequency_hz));
  const double high =
      compute_butterworth_gain(prewarp_frequency(frequency_hz) / prewarp_frequency(50));
  CHECK(measure_gain("low: 10") == Approx(low).margin(1e-6));
  CHECK(measure_gain("high: 50") == Approx(high).margin(1e-6));
  CHECK(measure_gain("low: 10, high: 50") == Approx(low * high).margin(1e-6));
  const double notch_distance = std::cos(2 * pi * frequency_hz / 500) - std::cos(2 * pi * 50 / 500);
  const double width = prewarp_frequency(50. / 10) * std::sin(2 * pi * frequency_hz / 500);
  CHECK(measure_gain("notch: 50, quality: 10") ==
        Approx(std::abs(notch_distance) / std::hypot(notch_distance, width)).margin(1e-5));
}

TEST_CASE("iir has the phase delay that its help text states") {
  const int order = GENERATE(2, 4, 8);
  const auto y = run_single_node(fmt::format("iir, high: 40, order: {}", order),
                                 {{create_tone(2000, 0.002)}, 1000});
  const double seconds =
      -std::arg(compute_phasor(y.channels[0], 0.002, {1000, 2000})) / (2 * pi * 2);
  CHECK(seconds == Approx(0.11 * order / 40).epsilon(0.1));
}

TEST_CASE("iir has no transient at the start or after a gap") {
  Samples x(100, 1000);
  std::fill(x.begin() + 50, x.end(), -70);
  x = insert_gaps(x, {{49, 50}});
  CHECK(compute_max_error(
            run_single_node("iir, high: 40, notch: [50, 100]", {{x}, 360}).channels[0], x) == 0);
  CHECK(compute_max_error(run_single_node("iir, low: 0.5", {{x}, 360}).channels[0],
                          insert_gaps(Samples(100), {{49, 50}})) == 0);
  CHECK_THROWS_WITH(run_single_node("iir, high: 180", {{x}, 360}),
                    contains_substring("half the rate"));
  CHECK_THROWS_WITH(run_single_node("iir, low: 9, high: 8", {{x}, 360}),
                    contains_substring("below high"));
  CHECK_THROWS_WITH(run_single_node("iir, low: 1", {{x}}), contains_substring("`rate`"));
}

/// The power in each bin from 1, by the definition of the Fourier transform.
std::vector<double> compute_power_spectrum(const Samples& x, Index centre, Index window,
                                           Index fft_size) {
  const auto compute_hann_weight = [&](Index n) {
    return 2 * std::pow(std::cos(pi * n / window), 2) / window;
  };
  const Range taps{-(window / 2), window - window / 2};
  double mean = 0;
  for (Index n = taps.begin; n < taps.end; ++n)
    mean += compute_hann_weight(n) * get_held_sample(x, centre + n, centre);
  std::vector<double> result;
  for (Index k = 1; k <= fft_size / 2; ++k) {
    std::complex<double> sum;
    for (Index n = taps.begin; n < taps.end; ++n)
      sum += compute_hann_weight(n) * (get_held_sample(x, centre + n, centre) - mean) *
             std::polar(1.0, -2 * pi * k * n / fft_size);
    result.push_back(std::norm(sum));
  }
  return result;
}

TEST_CASE("single-bin bands match the discrete Fourier transform") {
  const auto [window, fft_size] =
      GENERATE(table<Index, Index>({{4, 4}, {7, 8}, {32, 32}, {50, 64}}));
  const Samples x = insert_gaps(create_noise(300), gaps);
  std::vector<std::vector<double>> expected(fft_size / 2);
  for (Index centre = 0; centre < 300; centre += 7) {
    const std::vector<double> power = compute_power_spectrum(x, centre, window, fft_size);
    // A constant window has zero energy, so its log is undefined and the output is missing.
    const bool flat = std::ranges::max(power) < 1e-20;
    for (std::size_t k = 0; k < power.size(); ++k)
      expected[k].push_back(flat ? NAN : std::sqrt(power[k]));
  }
  run_on_every_target([&, length = window] {
    Collected y =
        run_single_node(fmt::format("bands, count: 256, window: {}, hop: 7", length), {{x}});
    REQUIRE(y.channels.size() == expected.size());
    for (std::size_t k = 0; k < expected.size(); ++k) {
      for (float& value : y.channels[k]) value = std::exp(value / 2);
      CHECK(compute_max_error(y.channels[k], expected[k]) < 3e-5);
    }
  });
}

TEST_CASE("bands partition the total energy, in ascending order of frequency") {
  const Samples x = create_noise(512);
  const Collected y = run_single_node("bands, window: 256, hop: 256", {{x}});
  REQUIRE(y.type.width() == 18);
  double total = 0;
  for (const Samples& band : y.channels) total += std::exp(band[1]);
  const std::vector<double> power = compute_power_spectrum(x, 256, 256, 256);
  CHECK(total == Approx(std::accumulate(power.begin(), power.end(), 0.0)));

  Index previous_band = -1;
  for (const double cycles : {0.01, 0.03, 0.09, 0.2, 0.45}) {
    const auto bands =
        run_single_node("bands, window: 256, hop: 256", {{create_tone(512, cycles)}}).channels;
    const Index strongest_band =
        std::ranges::max_element(bands, {}, [](auto& band) { return band[1]; }) - bands.begin();
    CHECK(strongest_band > previous_band);
    previous_band = strongest_band;
  }
}

TEST_CASE("input scaling adds a constant to bands, and silence yields missing values") {
  const float scale = GENERATE(1e-21F, 1e-6F, 1e21F);
  Samples x = create_noise(600);
  std::fill_n(x.begin(), 200, 0);
  Samples scaled = x;
  for (float& sample : scaled) sample = (sample + 3) * scale;
  Collected y = run_single_node("bands, window: 64, count: 6", {{x, scaled}});
  for (int b = 0; b < 6; ++b) {
    CHECK(std::ranges::count_if(y.channels[b], [](float v) { return !std::isfinite(v); }) == 11);
    CHECK(std::isnan(y.channels[b][10]));
    for (float& value : y.channels[b]) value += 2 * std::log(scale);
    CHECK(compute_max_error(y.channels[b], y.channels[6 + b]) < 1e-3);
  }
}

}  // namespace
}  // namespace avrflow::testing
