#include "graphs/tasks/train/selection/variants.hpp"

#include "graphs/tasks/train/recipe/recipe.hpp"

namespace avrflow {

namespace {

constexpr Index min_spectral_stride = 16;
constexpr int max_shared_channel_count = 32;
constexpr double min_long_sample_count = 2e6;

/// The signal's typical change of phase within one stride, in radians.
double estimate_phase_per_stride(const TrainingSetup& setup) {
  return setup.statistics.roughness *
         static_cast<double>(derive_stride(setup.statistics, setup.options.tolerance));
}

/// Twice the stride nearly halves the cost of detection, which matters if recordings are long. A
/// few close labels would hardly affect the risk, so they are checked here.
bool may_double_stride(const TrainingSetup& setup) {
  const DatasetStatistics& statistics = setup.statistics;
  const auto stride = static_cast<double>(derive_stride(statistics, setup.options.tolerance));
  return !setup.options.look_ahead && stride >= 8 &&
         statistics.sample_count >= min_long_sample_count &&
         statistics.get_label_distance_quantile(0.01) >= 8 * stride;
}

std::vector<Variant> list_front_end_variants(const TrainingSetup& setup) {
  const Index stride = derive_stride(setup.statistics, setup.options.tolerance);
  const bool may_be_spectral =
      stride >= 64 || (stride >= min_spectral_stride && estimate_phase_per_stride(setup) > 8);
  return {
      {"waveform", Criterion::gain, [](Candidate& c) { c.front_end = FrontEnd::waveform; }},
      {"spectrum", Criterion::gain,
       [=, is_first = !derive_first_candidate(setup).is_spectral()](Candidate& c) {
         if (may_be_spectral && is_first) c.front_end = FrontEnd::spectrum;
       }},
      {"fine spectrum", Criterion::gain,
       [](Candidate& c) {
         if (c.is_spectral()) c.front_end = FrontEnd::fine_spectrum;
       }},
      {"smoothing", Criterion::no_harm,
       [=, is_noisy =
               estimate_phase_per_stride(setup) > 4 && !setup.options.look_ahead](Candidate& c) {
         if (!c.is_spectral() && stride >= 8 && is_noisy) c.is_smoothed = true;
       }},
  };
}

}  // namespace

Candidate derive_first_candidate(const TrainingSetup& setup) {
  Candidate candidate;
  // A stream has no statistics in advance.
  if (!setup.base && derive_stride(setup.statistics, setup.options.tolerance) >= 64 &&
      (setup.statistics.sample_count == 0 || estimate_phase_per_stride(setup) > 30))
    candidate.front_end = FrontEnd::spectrum;
  // Where intervals cover most of the signal, as postures do, plain noise may be one of them.
  if (setup.options.intervals)
    candidate.has_background =
        2 * setup.statistics.labelled_sample_count < setup.statistics.sample_count;
  for (const Value& choices :
       {setup.base ? setup.base->get_spec()->root["training"]["candidate"] : Value(),
        setup.fixed_candidate})
    if (choices) decode(choices, candidate);
  return candidate;
}

std::vector<Variant> list_variants(const TrainingSetup& setup) {
  const DatasetStatistics& statistics = setup.statistics;
  const Index stride = derive_stride(statistics, setup.options.tolerance);
  // A channel that is never flipped keeps the sign of the events.
  const bool keeps_sign = std::ranges::min(derive_flip_probabilities(statistics)) == 0;
  const Variant sign_flips{"sign flips",
                           keeps_sign ? Criterion::no_clear_harm : Criterion::sign_evidence,
                           [](Candidate& c) {
                             if (!c.is_spectral() && c.front_end != FrontEnd::absolute)
                               c.flips_sign = true;
                           }};
  const Variant no_distortion{"no distortion",
                              setup.options.intervals ? Criterion::small_gain : Criterion::gain,
                              [](Candidate& c) {
                                c.adds_noise = false;
                                c.is_distorted = false;
                              }};
  const Variant no_noise{"no added noise", Criterion::small_gain,
                         [](Candidate& c) { c.adds_noise = false; }};
  if (setup.base) return {sign_flips, no_noise};

  const Variant absolute_level{"absolute level", Criterion::large_gain, [&](Candidate& c) {
                                 if (c.is_spectral() || !statistics.has_consistent_level) return;
                                 c.front_end = FrontEnd::absolute;
                                 c.shares_filters = c.flips_sign = c.adds_noise = c.is_distorted =
                                     false;
                                 c.stretch = 0.1;
                               }};
  const Variant wide_tempo{"wide tempo range", Criterion::within_noise,
                           [=, is_periodic = statistics.is_periodic](Candidate& c) {
                             if (is_periodic && stride > 1 && c.is_distorted && !c.shares_filters)
                               c.stretch = 0.7;
                           }};
  const Variant half_stride{"half the stride", Criterion::gain, [=](Candidate& c) {
                              if (stride > 1) c.stride_factor /= 2;
                            }};
  const bool has_few_channels =
      statistics.channel_count > 1 && statistics.channel_count <= max_shared_channel_count;
  std::vector<Variant> variants = list_front_end_variants(setup);
  // A trial of intervals costs more, so the budget reaches only the first few variants.
  if (setup.options.intervals) {
    const Variant mixed_channels{"mixed channels", Criterion::within_noise, [=](Candidate& c) {
                                   c.mixes_channels = has_few_channels && c.flips_sign;
                                 }};
    variants.insert(variants.end(), {absolute_level, sign_flips, mixed_channels, no_distortion,
                                     wide_tempo, half_stride});
    return variants;
  }

  const bool may_share_filters = has_few_channels && !setup.overrides["front"];
  variants.insert(variants.end(),
                  {
                      sign_flips,
                      {"twice the stride", Criterion::within_noise,
                       [&](Candidate& c) {
                         if (!c.is_spectral() && may_double_stride(setup)) c.stride_factor = 2;
                       }},
                      {"single frames", Criterion::gain,
                       [&](Candidate& c) {
                         if (setup.options.look_ahead.has_value()) c.sums_zone = false;
                       }},
                      // Without the channels' identities, a source is told from the others by its
                      // waveform and its tempo, so the tempo varies less.
                      {"shared filters", Criterion::gain,
                       [=](Candidate& c) {
                         if (!may_share_filters || c.front_end != FrontEnd::waveform) return;
                         c.shares_filters = c.flips_sign = true;
                         c.stretch = 0.15;
                         c.width = 16;
                       }},
                      no_noise,
                      absolute_level,
                      wide_tempo,
                      {"long context", Criterion::gain,
                       [](Candidate& c) { c.topology = Topology::long_context; }},
                      {"single rate", Criterion::gain,
                       [](Candidate& c) {
                         if (c.topology == Topology::multi_scale) c.topology = Topology::dilated;
                       }},
                      half_stride,
                      no_distortion,
                      {"short span", Criterion::gain,
                       [](Candidate& c) {
                         if (c.front_end != FrontEnd::absolute) c.span = 128;
                       }},
                      {"wide network", Criterion::gain, [](Candidate& c) { c.width = 24; }},
                  });
  return variants;
}

}  // namespace avrflow
