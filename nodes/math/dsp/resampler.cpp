#include "nodes/math/dsp/resampler.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/math/dsp/gaps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/resampler.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "nodes/math/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

using Source = Resampler::Source;

/// A nonzero `fixed_tap_count` allows unrolling.
template <Index fixed_tap_count>
HWY_INLINE void interpolate_with_taps(const Resampler::PolyphaseTable& table, const float* x,
                                      const Source* sources, std::span<float> y) {
  const hn::CappedTag<float, 8> d;
  const Index tap_count = fixed_tap_count ? fixed_tap_count : table.tap_count;
  const Index centre = tap_count - 1 - table.after;
  const float* const weights = table.weights.data();
  // Four outputs share one reduction across the lanes.
  const auto interpolate_four = [&](Index first, Index count, float* to) HWY_ATTR {
    hn::Vec<decltype(d)> sums[4];  // NOLINT(modernize-avoid-c-arrays)
    std::array<float, 4> centres{};
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      const Source source = sources[first + std::min(i, count - 1)];
      const float* const row = weights + source.weight_offset;
      const float* const samples = x + source.sample_offset;
      // Filtering differences from the centre keeps a constant exact, and avoids offset error.
      const auto centre_value = hn::Set(d, samples[centre]);
      centres[i] = samples[centre];
      sums[i] = hn::Mul(hn::LoadU(d, row), hn::Sub(hn::LoadU(d, samples), centre_value));
      for (Index k = hn::Lanes(d); k < tap_count; k += hn::Lanes(d))
        sums[i] = hn::MulAdd(hn::LoadU(d, row + k),
                             hn::Sub(hn::LoadU(d, samples + k), centre_value), sums[i]);
    }
    std::array<float, 4> totals{};
    store_totals(d, sums, totals.data());
    for (int i = 0; i < 4; ++i) to[i] = centres[i] + totals[i];
  };
  Index first = 0;
  for (; first + 4 <= std::ssize(y); first += 4) interpolate_four(first, 4, &y[first]);
  if (first == std::ssize(y)) return;
  std::array<float, 4> tail{};
  interpolate_four(first, std::ssize(y) - first, tail.data());
  std::copy_n(tail.begin(), std::ssize(y) - first, &y[first]);
}

/// With an integer hop, all outputs have the same weights, so the lanes can hold consecutive ones.
/// `x` starts at the first tap.
void decimate_row(const Resampler::PolyphaseTable& table, const float* x, SignalSpan phases,
                  std::span<float> y) {
  const hn::CappedTag<float, 16> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr int vector_count = 4;
  const Index hop = table.hop.num;
  const Index sample_count = (std::ssize(y) - 1) * hop + table.tap_count;
  const auto split_phases = [&](auto step) HWY_ATTR {
    for (Index q = 0; q < sample_count / step; ++q)
      for (Index p = 0; p < step; ++p) phases.data[p * phases.pitch + q] = x[q * step + p];
  };
  // The compiler vectorises the loop for a constant hop.
  hop == 2   ? split_phases(std::integral_constant<Index, 2>())
  : hop == 3 ? split_phases(std::integral_constant<Index, 3>())
             : split_phases(hop);
  for (Index i = sample_count / hop * hop; i < sample_count; ++i)
    phases.data[i % hop * phases.pitch + i / hop] = x[i];

  const Index centre = table.tap_count - 1 - table.after;
  const float* const centres = phases.data + centre % hop * phases.pitch + centre / hop;
  for (Index j = 0; j < std::ssize(y); j += vector_count * lanes) {
    hn::Vec<decltype(d)> centre_values[vector_count];  // NOLINT(modernize-avoid-c-arrays)
    hn::Vec<decltype(d)> sums[vector_count];           // NOLINT(modernize-avoid-c-arrays)
    for (int v = 0; v < vector_count; ++v) {
      centre_values[v] = hn::LoadU(d, centres + j + v * lanes);
      sums[v] = hn::Zero(d);
    }
    for (Index p = 0; p < hop; ++p) {
      const float* samples = phases.data + p * phases.pitch + j;
      for (Index k = p; k < table.tap_count; k += hop, ++samples)
        for (int v = 0; v < vector_count; ++v)
          sums[v] =
              hn::MulAdd(hn::Set(d, table.weights[k]),
                         hn::Sub(hn::LoadU(d, samples + v * lanes), centre_values[v]), sums[v]);
    }
    std::array<float, vector_count * lanes> tail;
    const bool is_full_tile = j + std::ssize(tail) <= std::ssize(y);
    for (int v = 0; v < vector_count; ++v)
      hn::StoreU(hn::Add(centre_values[v], sums[v]), d,
                 (is_full_tile ? &y[j] : tail.data()) + v * lanes);
    if (!is_full_tile) std::copy_n(tail.begin(), std::ssize(y) - j, &y[j]);
  }
}

void interpolate_row(const Resampler::PolyphaseTable& table, const float* x, const Source* sources,
                     std::span<float> y) {
  if (table.tap_count == 8) return interpolate_with_taps<8>(table, x, sources, y);
  if (table.tap_count == 16) return interpolate_with_taps<16>(table, x, sources, y);
  if (table.tap_count == 24) return interpolate_with_taps<24>(table, x, sources, y);
  interpolate_with_taps<0>(table, x, sources, y);
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {
namespace {

HWY_EXPORT(interpolate_row);
HWY_EXPORT(decimate_row);

/// Bounds the buffer of the phases, which has one row for each, so that it stays in the L1 cache.
constexpr Index max_split_hop = 4;

/// The Kaiser window for a stop band near -54 dB, unscaled: the power series of I0(5 sqrt(1-u^2)).
double compute_kaiser_window(double u) {
  const double q = 6.25 * (1 - u * u);
  double sum = 1;
  for (int k = 9; k > 0; --k) sum = 1 + sum * (q * (1.0 / (k * k)));
  return sum;
}

/// Returns the kernel from its centre outwards: `width` points, `angle` radians apart, then zeros.
std::vector<float> compute_half_kernel(Index point_count, double width, double angle) {
  std::vector<float> kernel(point_count);
  kernel[0] = static_cast<float>(compute_kaiser_window(0));
  // Sines are computed by recurrence, since the table is rebuilt in every training pass.
  const double twice_cosine = 2 * std::cos(angle);
  double previous = 0;
  double sine = std::sin(angle);
  for (Index i = 1; i < point_count && static_cast<double>(i) < width; ++i) {
    const auto position = static_cast<double>(i);
    kernel[i] =
        static_cast<float>(sine / (position * angle) * compute_kaiser_window(position / width));
    previous = std::exchange(sine, twice_cosine * sine - previous);
  }
  return kernel;
}

}  // namespace

Ratio find_nearest_ratio(double value) {
  // The convergents of its continued fraction.
  Ratio previous{1, 0};
  Ratio best{static_cast<Index>(value), 1};
  for (double remainder = value - std::floor(value);;) {
    const double error = std::abs(best.get_value() / value - 1);
    if (error < 1e-14) return best;
    const double term = std::floor(1 / remainder);
    if (error < 1e-9 && term * static_cast<double>(best.den) > 0x1p20) return best;
    remainder = 1 / remainder - term;
    const auto integer_term = static_cast<Index>(term);
    previous = std::exchange(
        best, {integer_term * best.num + previous.num, integer_term * best.den + previous.den});
  }
}

Resampler::Resampler(Ratio hop, Index half_width, double cutoff) {
  const double kernel_scale = std::max(1.0, hop.get_value());
  const double width = static_cast<double>(half_width) * kernel_scale;
  if (2 * width > limits::max_window_frames)
    fail("downsampling by {:.0f} requires a filter of {:.0f} samples, above the limit of {}",
         kernel_scale, 2 * width, limits::max_window_frames);
  const auto after = static_cast<Index>(std::ceil(width));
  // Rounding to a phase moves an output by at most 1/512 of a sample of the slower rate.
  const Index phase_count = std::min(hop.den, static_cast<Index>(std::ceil(256 / kernel_scale)));
  // Rows are padded to a multiple of 8 taps on the past side, which adds no delay.
  const Index tap_count = (2 * after + 7) / 8 * 8;
  table_ = {hop, phase_count, tap_count, after, std::vector<float>((phase_count + 1) * tap_count)};
  filled_taps_.resize(tap_count);
  constexpr Index max_chunk_size = 1024;
  sources_.resize(hop.den <= max_chunk_size ? max_chunk_size / hop.den * hop.den : max_chunk_size);
  if (hop.den == 1 && hop.num <= max_split_hop)
    phases_.reset_range(static_cast<int>(hop.num), {0, max_chunk_size + tap_count});

  const auto points_per_sample = static_cast<double>(phase_count);
  const std::vector<float> kernel =
      compute_half_kernel(after * phase_count + 1, width * points_per_sample,
                          std::numbers::pi * cutoff / (kernel_scale * points_per_sample));
  for (Index p = 0; p <= phase_count; ++p) {
    const std::span row(&table_.weights[(p + 1) * tap_count - 2 * after], 2 * after);
    for (Index k = 0; k < 2 * after; ++k)
      row[k] = kernel[std::abs((k + 1 - after) * phase_count - p)];
    const auto gain = static_cast<float>(1 / std::accumulate(row.begin(), row.end(), 0.0));
    for (float& weight : row) weight *= gain;
  }
}

// A chunk is a whole number of the phases' periods if possible, so that all have the same sources.
void Resampler::locate_sources(Index chunk_begin) {
  const auto [num, den] = table_.hop;
  Index remainder = chunk_begin % den * (num % den) % den;
  if (std::exchange(first_remainder_, remainder) == remainder) return;
  const Index phase_scale = (table_.phase_count << 48) / den;
  const auto [hop_quotient, hop_remainder] = std::div(num, den);
  Index sample_offset = 0;
  for (Source& source : sources_) {
    const Index phase = (remainder * phase_scale + (Index{1} << 47)) >> 48;
    source = {static_cast<int>(sample_offset), static_cast<int>(phase * table_.tap_count)};
    const bool has_carry = remainder >= den - hop_remainder;
    sample_offset += hop_quotient + has_carry;
    remainder += hop_remainder - (has_carry ? den : 0);
  }
}

void Resampler::resample_chunk(const float* x, const Source* sources, std::span<float> y) {
  const auto run_kernel = [&](auto&&... args) {
    HWY_DYNAMIC_DISPATCH(interpolate_row)(table_, args...);
  };
  if (phases_.get_view().channels > 0)
    HWY_DYNAMIC_DISPATCH(decimate_row)(table_, x + sources->sample_offset, phases_.get_span(), y);
  else
    run_kernel(x, sources, y);
  // Recompute each NaN output from a gap-filled copy of its input window.
  for (Range gap = find_next_gap(y); !gap.empty(); gap = find_next_gap(y, gap.end)) {
    for (Index i = gap.begin; i < gap.end; ++i) {
      const float* const window = x + sources[i].sample_offset;
      y[i] = missing;
      if (std::isnan(window[get_context_before()])) continue;
      std::copy_n(window, table_.tap_count, filled_taps_.begin());
      fill_gaps_from_centre(filled_taps_, get_context_before());
      const Source source{0, sources[i].weight_offset};
      run_kernel(filled_taps_.data(), &source, y.subspan(i, 1));
    }
  }
}

void Resampler::resample_signal(SignalView in, SignalSpan out) {
  if (out.range.empty()) return;
  const Index chunk_size = std::ssize(sources_);
  for (Index begin = out.range.begin / chunk_size * chunk_size; begin < out.range.end;
       begin += chunk_size) {
    const Range frames = out.range.clip_to_range({begin, begin + chunk_size});
    locate_sources(begin);
    const Index first_tap = table_.hop.scale_index_floor(begin) - get_context_before();
    for (int c = 0; c < out.channels; ++c)
      resample_chunk(in.at(c, first_tap), sources_.data() + (frames.begin - begin),
                     out.slice_frames(frames)[c]);
  }
}

}  // namespace avrflow
#endif
