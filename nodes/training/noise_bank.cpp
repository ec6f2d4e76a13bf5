#include "nodes/training/noise_bank.hpp"

#include "nodes/formats/signal_reader.hpp"
#include "nodes/math/dsp/resampler.hpp"
#include "nodes/math/eigen.hpp"

namespace avrflow {
namespace {

constexpr int band_count = 24;
constexpr Index max_file_sample_count = 1 << 22;

/// Removes NaNs and scales to mean 0, variance 1. Returns false if `samples` is empty or constant.
bool standardise_samples(std::vector<float>& samples) {
  std::erase_if(samples, [](float x) { return std::isnan(x); });
  if (samples.empty()) return false;
  auto x = view_eigen_array(std::span(samples));
  x -= static_cast<float>(x.cast<double>().mean());
  const double deviation = std::sqrt(x.cast<double>().square().mean());
  x /= static_cast<float>(deviation);
  return deviation > 0;
}

/// Two low-pass poles at `corner` (radians per sample), and a high-pass pole 1 to 5 octaves lower.
std::vector<float> generate_band_limited_noise(double corner, Index length, Random random) {
  const double low_pass_coefficient = 1 - std::exp(-corner);
  const double high_pass_coefficient =
      1 - std::exp(-corner * std::exp2(-random.draw_uniform(0, 4)) / 2);
  std::vector<float> samples(length);
  double first_stage = 0;
  double second_stage = 0;
  double baseline = 0;
  for (float& sample : samples) {
    first_stage += low_pass_coefficient * (random.draw_uniform(-1, 1) - first_stage);
    second_stage += low_pass_coefficient * (first_stage - second_stage);
    baseline += high_pass_coefficient * (second_stage - baseline);
    sample = static_cast<float>(second_stage - baseline);
  }
  return samples;
}

std::vector<float> read_channel(const std::string& path, int channel, std::optional<double> rate) {
  const auto reader = open_signal(path);
  const Channel& channel_info = reader->get_channels()[channel];
  const Ratio hop =
      rate && channel_info.rate ? find_nearest_ratio(*channel_info.rate / *rate) : Ratio{};
  Resampler resampler(hop);
  const Index max_count =
      std::min(channel_info.sample_count.value_or(max_file_sample_count), max_file_sample_count);
  Signal raw(1, {-resampler.get_context_before(), max_count + resampler.get_context_after()});
  fill_signal(raw.get_span(), missing);
  Index count = 0;
  for (Index read_count = 1; read_count > 0 && count < max_count; count += read_count)
    read_count =
        reader->read_frames({&channel, 1}, raw.get_span().slice_frames({count, max_count}));
  std::vector<float> samples(
      std::min(hop.get_inverse().scale_index_floor(count), max_file_sample_count));
  resampler.resample_signal(raw.get_view(), {samples.data(), 0, 1, {0, std::ssize(samples)}});
  return samples;
}

}  // namespace

NoiseBank::NoiseBank(double max_period, const std::vector<Path>& files,
                     std::optional<double> rate) {
  const double min_corner = std::min(6.3 / max_period, 0.5);
  const auto length = static_cast<Index>(std::clamp(16 * max_period, 32768.0, 1e6));
  for (int band = 0; band < band_count; ++band) {
    const double corner = min_corner * std::pow(6 / min_corner, band / (band_count - 1.0));
    standardise_samples(
        synthetic_tables_.emplace_back(generate_band_limited_noise(corner, length, Random(band))));
  }
  for (const Path& file : files) {
    const std::size_t previous_table_count = recorded_tables_.size();
    for (int c = 0, count = std::ssize(open_signal(file.name)->get_channels()); c < count; ++c)
      if (!standardise_samples(recorded_tables_.emplace_back(read_channel(file.name, c, rate))))
        recorded_tables_.pop_back();
    if (recorded_tables_.size() == previous_table_count)
      fail(SourceLocation{file.name},
           "noise_files: every channel of this file is constant or missing; expected a noise "
           "signal");
  }
}

std::span<const float> NoiseBank::draw_noise(Index length, Random& random) const {
  const auto& tables = !recorded_tables_.empty() && random.draw_bernoulli(0.75) ? recorded_tables_
                                                                                : synthetic_tables_;
  const std::span table(tables[random.draw_index(std::ssize(tables))]);
  length = std::min(length, std::ssize(table));
  return table.subspan(random.draw_index(std::ssize(table) - length + 1), length);
}

}  // namespace avrflow
