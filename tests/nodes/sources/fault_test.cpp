// The source marks the same faulty samples as missing for any block size and SIMD target.
#include <bit>

#include "tests/run_yaml.hpp"
#include "tests/targets.hpp"

namespace avrflow::testing {
namespace {

/// Noise on an offset, with faults and valid constant runs of random kinds, lengths and positions.
Samples create_faulty_signal(std::uint64_t seed) {
  Random random(seed);
  Samples x = create_noise(6000, seed);
  for (float& sample : x) sample = 30 + (seed % 2 ? std::round(2 * sample) : sample);
  std::fill_n(x.begin() + 280, 18, 0.0F);  // So that every seed has a dropout.
  for (Index position = 300; position < 5700; position += 1 + random.draw_index(400)) {
    const std::array values{0.0F, 1000.0F, -1000.0F, 45.0F, x[position], missing, 9.9e37F};
    const Index length = 1 + random.draw_index(random.draw_index(3) ? 40 : 290);
    std::fill_n(x.begin() + position, length, values[random.draw_index(std::ssize(values))]);
    position += length - 1;
  }
  return x;
}

std::vector<std::uint32_t> read_masked_bits(const TestData& data, Index block) {
  const Collected out = run_yaml(format_test_graph("it: {in: signal, use: map, gain: 2}"), data,
                                 {.threads = 1, .block = block})
                            .at(0);
  std::vector<std::uint32_t> bits;
  for (const Samples& channel : out.channels)
    for (const float sample : channel)
      bits.push_back(std::isnan(sample) ? 1 : std::bit_cast<std::uint32_t>(sample));
  return bits;
}

TEST_CASE("fault masking is independent of the block size, read size and SIMD target") {
  const std::uint64_t seed = GENERATE(range(1, 13));
  TestData data{{create_faulty_signal(seed), create_faulty_signal(seed + 100)}, 100};
  const auto expected = read_masked_bits(data, 0);
  REQUIRE(expected.size() == 12000);
  data.keep_constant = true;
  REQUIRE(read_masked_bits(data, 0) != expected);
  data.keep_constant = false;
  run_on_every_target([&] {
    for (const Index block : {1, 7, 64, 1000}) {
      data.max_frames_per_read = block == 1000 ? 90 : 0;
      CHECK(read_masked_bits(data, block) == expected);
    }
  });
}

TEST_CASE("only the samples of a dropout and of a stuck sensor become missing") {
  Samples x = create_noise(3000);
  for (float& sample : x) sample += 30;
  std::fill_n(x.begin() + 1000, 16, 0.0F);
  std::fill_n(x.begin() + 1500, 15, 0.0F);
  std::fill_n(x.begin() + 2000, 200, 500.0F);
  std::fill_n(x.begin() + 2500, 20, 500.0F);  // As short as a clipped peak.
  const Samples y = run_single_node("map, gain: 2", {{x}}).channels[0];
  for (Index i = 0; i < std::ssize(y); ++i)
    REQUIRE(std::isnan(y[i]) == (Range{1000, 1016}.contains(i) || Range{2000, 2200}.contains(i)));
}

}  // namespace
}  // namespace avrflow::testing
