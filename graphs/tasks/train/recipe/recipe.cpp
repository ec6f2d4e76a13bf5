#include "graphs/tasks/train/recipe/recipe.hpp"

#include <bit>
#include "graphs/tasks/train/recipe/decoders.hpp"
#include "graphs/tasks/train/recipe/layers.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/math/learning/error_summary.hpp"

namespace avrflow {

namespace {

/// The waveform front end decimates the signal to at most this many samples per stride.
constexpr Index max_waveform_stride = 32;

Index floor_to_power_of_two(double x) {
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(x, 1.0, 16384.0))));
}

Value encode_amplitudes(std::span<const Amplitude> amplitudes, double Amplitude::*field,
                        int digit_count = 3) {
  Value list = Value::create_list();
  for (const Amplitude& amplitude : amplitudes)
    list.items.push_back(
        Value::create_number(fmt::format("{:.{}g}", amplitude.*field, digit_count)));
  return list;
}

class HyperparameterBuilder {
 public:
  HyperparameterBuilder(const Candidate& candidate, const DatasetStatistics& statistics,
                        const TrainOptions& options, const std::vector<std::string>& classes)
      : candidate_(candidate),
        statistics_(statistics),
        options_(options),
        classes_(classes),
        tolerance_(Clock{statistics.rate}.convert_to_frames(options.tolerance)),
        stride_(floor_to_power_of_two(
            candidate.stride_factor *
            static_cast<double>(derive_stride(statistics, options.tolerance)))),
        budget_(options.look_ahead && candidate.limits_look_ahead
                    ? Clock{statistics.rate}.convert_to_frames(*options.look_ahead)
                    : 1e12) {}

  TrainingConfig build_config() {
    TrainSettings& settings = config_.train_settings;
    config_.stride = stride_;
    settings.seed = options_.seed;
    settings.risk = {options_.tolerance, options_.cost};
    candidate_.is_spectral() ? configure_spectrum() : configure_waveform();
    configure_normalisation();
    const DecoderBuilder decoder{
        statistics_,         options_, classes_, budget_, tolerance_, static_cast<double>(stride_),
        candidate_.sums_zone};
    geometry_ = options_.intervals ? decoder.configure_intervals(settings.find_intervals)
                                   : decoder.configure_peaks(settings.threshold);
    settings.network.classes = classes_;
    settings.network.intervals = options_.intervals;
    settings.network.gap_input = true;
    settings.network.layers = derive_layers(candidate_, statistics_.channel_count, hop_, stride_,
                                            geometry_.level_count, budget_);
    configure_loss();
    configure_optimiser();
    configure_augmentation();
    return config_;
  }

 private:
  void configure_spectrum() {
    const bool is_fine = candidate_.front_end == FrontEnd::fine_spectrum;
    const Index window = (is_fine ? 4 : 2) * stride_;
    config_.front_end_name = is_fine ? "fine_spectrum" : "spectrum";
    hop_ = stride_ / 2;
    config_.feature_count =
        std::min(statistics_.channel_count * (is_fine ? 64 : 18), limits::max_channels);
    if (budget_.allocate_samples(1, window / 2.0) == 0)
      fail<UsageError>(
          "a tolerance of {:g} samples needs a look-ahead of at least {} samples; increase {}",
          tolerance_, window / 2, Setting{"look_ahead"});
    config_.front_end_params = Value::map({{"window", encode(window)}, {"hop", encode(hop_)}});
    if (is_fine) config_.front_end_params.set_item("short_window", encode(stride_));
  }

  void configure_waveform() {
    config_.front_end_name = "waveform";
    config_.feature_count = 2 * statistics_.channel_count;
    // A slow signal loses nothing at 8 samples per stride. The anti-aliasing filter looks 10 of its
    // output frames ahead, so under a look-ahead limit it is used only where necessary.
    const Index lossless_hop =
        options_.look_ahead || statistics_.roughness == 0
            ? 1
            : std::min(stride_ / 8, floor_to_power_of_two(0.8 / statistics_.roughness));
    hop_ = std::max<Index>(
        {candidate_.is_smoothed ? stride_ / 2 : lossless_hop, stride_ / max_waveform_stride, 1});
    if (hop_ > 1 && budget_.allocate_samples(1, 11.0 * hop_) == 0)
      fail<UsageError>(
          "a tolerance of {:g} samples needs a look-ahead of at least {} samples; increase {}",
          tolerance_, 11 * hop_, Setting{"look_ahead"});
    Value& params = config_.front_end_params =
        Value::map({{"reduced", Value::map({{"factor", encode(hop_)}})}});
    // A slow baseline would hide a weak source from filters that all channels share.
    if (candidate_.shares_filters)
      params.set_path("level.baseline", encode(2 * std::max<Index>(stride_, 32)));
    const bool is_absolute = candidate_.front_end == FrontEnd::absolute;
    if (!is_absolute) params.set_item("recovery", encode(std::max<Index>(16 * stride_, 128)));
    if (statistics_.levels.empty() || (!is_absolute && hop_ > 1)) return;
    const auto scale = is_absolute ? &Amplitude::deviation : &Amplitude::robust_scale;
    params.set_path("level.scale", encode_amplitudes(statistics_.levels, scale));
    params.set_path("slope.scale", encode_amplitudes(statistics_.slopes, scale));
    if (is_absolute)
      params.set_path("level.offset", encode_amplitudes(statistics_.levels, &Amplitude::mean, 7));
  }

  void configure_normalisation() {
    Value& params = config_.front_end_params;
    const bool is_absolute =
        candidate_.front_end == FrontEnd::absolute && !statistics_.levels.empty();
    params.set_item("span",
                    encode(is_absolute ? 0 : candidate_.span * std::max<Index>(stride_, 8)));
    params.set_path("mended.longest", encode(budget_.allocate_samples(4, 1, 0.03)));
    if (statistics_.is_constant_between_events) params.set_path("mended.lead_in", encode(false));
    params.set_item("group", encode(1 + budget_.allocate_samples(candidate_.is_spectral() ? 3 : 15,
                                                                 hop_, 0.05)));
  }

  void configure_loss() {
    const std::vector<LossType> loss_types =
        options_.loss.empty() ? std::vector{LossType::log_single} : options_.loss;
    // The default loss gives probabilities, so the costs act through the threshold alone. Two
    // adjacent frames may both fire if the decoder sums them: their centroid is finer than a
    // stride.
    const Costs weights =
        options_.loss.empty() ? Costs{.multiple = geometry_.zone > 0 ? 0.1 : 1} : options_.cost;
    config_.train_settings.loss.clear();
    for (const LossType loss_type : loss_types) {
      LossSettings& loss = config_.train_settings.loss.emplace_back(LossSettings{loss_type});
      loss.until = static_cast<double>(config_.train_settings.loss.size()) / loss_types.size();
      loss.radius = Duration{geometry_.radius};
      if (options_.intervals)
        loss.inside = round_to_digits(std::min(4 / geometry_.median_length, 0.5));
      loss.miss = weights.miss;
      loss.false_alarm = weights.false_alarm;
      loss.centring = (loss_type != LossType::log_single ? 1
                       : geometry_.zone > 0              ? 2.5
                                                         : 0) *
                      (weights.miss + weights.false_alarm);
      loss.multiple = loss_type == LossType::log_single ? weights.multiple : weights.multiple / 2;
      // Without a displacement cost, a detection can drift to the edge of its zone.
      // For log_single it is the exponent of a Gaussian, with a deviation of 0.58 radii.
      if (loss_type == LossType::log_single)
        loss.displacement = {0.09375, 0.375, 0.84375, 1.5};
      else if (options_.cost.displacement.empty())
        loss.displacement = {0.075, 0.3};
    }
  }

  void configure_optimiser() {
    TrainSettings& settings = config_.train_settings;
    settings.optimiser = {.method = Method::soap,
                          .rate = 0.16 / std::max(candidate_.width, 12),
                          .decay = 0.05,
                          .clip = 2};
    settings.online = options_.online;
    if (settings.online) {
      settings.optimiser.rate = 0.004;
      settings.crop = 32;
      settings.crops = 8;
      settings.history = std::min<Index>(settings.history,
                                         (1 << 19) / (stride_ / hop_) / statistics_.channel_count);
      return;
    }
    // The labels and statistics of 80 recordings take about 1 MB, which the pool gives up.
    settings.memory = std::max<Index>(settings.memory - statistics_.recording_count / 80, 96);
    settings.crops = 8;
    settings.crop =
        candidate_.topology == Topology::long_context || geometry_.level_count > 5 ? 512 : 256;
    // Small data sets overfit. Each factor rises from 0 to 1 over a tenfold range of label counts.
    const auto compute_size_factor = [&](double min_label_count) {
      return std::clamp(std::log10(statistics_.label_count / min_label_count), 0.0, 1.0);
    };
    settings.dropout = std::round(std::lerp(5, 0, compute_size_factor(100))) / 100;
    settings.optimiser.decay = std::round(std::lerp(30, 5, compute_size_factor(3000))) / 100;
    settings.hard = std::round(20 * compute_size_factor(3000)) / 100;
    // A strong decay erases the slow levels before a distant event has made them useful.
    if (candidate_.topology == Topology::long_context) settings.optimiser.decay = 0.05;
  }

  void configure_augmentation() {
    AugmentSettings& augmentation = config_.augmentation;
    augmentation.seed = options_.seed;
    augmentation.segment = Duration{128.0 * std::min<Index>(stride_, 1024)};
    // A stream may be short, so it needs boundaries earlier.
    augmentation.pieces = options_.online ? 0.25 : 0.125;
    augmentation.noise_files = options_.noise;
    if (options_.online) return;
    augmentation.background = candidate_.has_background ? 0.15 : 0;
    // A steady rhythm predicts the next event, so it needs more examples of an omitted one.
    if (!options_.intervals) augmentation.cut = statistics_.is_periodic ? 0.1 : 0.05;
    if (candidate_.flips_sign)
      augmentation.flip =
          candidate_.shares_filters ? std::vector{0.5} : derive_flip_probabilities(statistics_);
    if (candidate_.shares_filters) {
      augmentation.mix = 0.4;
      augmentation.event_gain = 2.5;
      augmentation.noisy = 0.9;
      augmentation.cut = 0.02;
    }
    if (candidate_.mixes_channels) augmentation.mix = 1;
    if (stride_ > 1) augmentation.stretch = candidate_.stretch;
    if (candidate_.adds_noise || !options_.noise.empty()) augmentation.noise = 3;
    // The user's noise is added at full strength, whatever its spectrum.
    // Rough noise would hide the small changes that part two intervals.
    if (options_.noise.empty()) augmentation.noise_slope = options_.intervals ? 0.5 : 4;
    // Distortion would alter a constant baseline, so the network would never train on the original.
    if (!candidate_.is_distorted || statistics_.is_mostly_constant) return;
    augmentation.gain = 0.3;
    augmentation.tilt = 0.8;
    if (!options_.intervals) augmentation.amplify = 0.03;
    augmentation.transient = 0.5;
  }

  const Candidate& candidate_;
  const DatasetStatistics& statistics_;
  const TrainOptions& options_;
  const std::vector<std::string>& classes_;
  double tolerance_;  ///< In samples, as are `stride_` and `hop_`.
  Index stride_;      ///< Between network outputs.
  Index hop_ = 1;     ///< Between front end frames.
  DecoderGeometry geometry_;
  LookAheadBudget budget_;
  TrainingConfig config_;
};

}  // namespace

Index derive_stride(const DatasetStatistics& statistics, Duration tolerance) {
  return floor_to_power_of_two(std::min(
      0.8 * Clock{statistics.rate}.convert_to_frames(tolerance),
      std::min(statistics.get_label_distance_quantile(0.25),
               statistics.class_statistics.compute_length_quantile(0.1).value_or(INFINITY)) /
          3));
}

// With more than 2 channels, the reference channel is never inverted, so that the network has a
// polarity reference for the others.
std::vector<double> derive_flip_probabilities(const DatasetStatistics& statistics) {
  std::vector<double> probabilities(statistics.channel_count, 0.5);
  if (statistics.reference_channel_index && statistics.channel_count > 2)
    probabilities[*statistics.reference_channel_index] = 0;
  return probabilities;
}

TrainingConfig derive_training_config(const Candidate& candidate,
                                      const DatasetStatistics& statistics,
                                      const TrainOptions& options,
                                      const std::vector<std::string>& classes) {
  return HyperparameterBuilder(candidate, statistics, options, classes).build_config();
}

}  // namespace avrflow
