// Each vector lane is one frame, so the transform needs no shuffles, and a frame's result is
// bit-identical whichever frames share its vector.
#include "nodes/math/dsp/spectrum.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/spectrum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using TransformPlan = BandEnergies::TransformPlan;
using Tag = hn::CappedTag<float, 16>;
using Vec = hn::Vec<Tag>;
constexpr Tag d;
constexpr Index lanes = hn::MaxLanes(d);

struct Complex {
  Vec re;
  Vec im;
};

HWY_INLINE Complex load_complex(const float* z, Index i) {
  return {hn::Load(d, z + 2 * i * lanes), hn::Load(d, z + (2 * i + 1) * lanes)};
}

HWY_INLINE void store_complex(const Complex& value, float* z, Index i) {
  hn::Store(value.re, d, z + 2 * i * lanes);
  hn::Store(value.im, d, z + (2 * i + 1) * lanes);
}

/// Sets a and b to a + w b and a - w b, where w = exp(-i pi k / point_count).
HWY_INLINE void apply_butterfly(Complex& a, Complex& b, const TransformPlan& plan, Index k) {
  const Vec cosine = hn::Set(d, plan.cosines[k]);
  const Vec sine = hn::Set(d, plan.sines[k]);
  const Vec re = hn::MulAdd(cosine, b.re, hn::Mul(sine, b.im));
  const Vec im = hn::NegMulAdd(sine, b.re, hn::Mul(cosine, b.im));
  b = {hn::Sub(a.re, re), hn::Sub(a.im, im)};
  a = {hn::Add(a.re, re), hn::Add(a.im, im)};
}

/// A Fourier transform in place, from bit-reversed order, two radix-2 stages at a time.
void compute_fft(const TransformPlan& plan, float* z) {
  const Index point_count = plan.point_count;
  Index span = 1;
  if (std::countr_zero(static_cast<std::size_t>(point_count)) % 2 == 1) {
    for (Index i = 0; i < point_count; i += 2) {
      Complex a = load_complex(z, i);
      Complex b = load_complex(z, i + 1);
      apply_butterfly(a, b, plan, 0);
      store_complex(a, z, i);
      store_complex(b, z, i + 1);
    }
    span = 2;
  }
  for (; span < point_count; span *= 4) {
    const Index step = point_count / (2 * span);
    for (Index first = 0; first < point_count; first += 4 * span) {
      for (Index k = 0; k < span; ++k) {
        std::array<Complex, 4> v;
        for (int q = 0; q < 4; ++q) v[q] = load_complex(z, first + k + q * span);
        apply_butterfly(v[0], v[1], plan, 2 * k * step);
        apply_butterfly(v[2], v[3], plan, 2 * k * step);
        apply_butterfly(v[0], v[2], plan, k * step);
        apply_butterfly(v[1], v[3], plan, (k + span) * step);
        for (int q = 0; q < 4; ++q) store_complex(v[q], z, first + k + q * span);
      }
    }
  }
}

/// Stores the windows of `count` frames in `z`, with the mean removed and divided by the L1 norm,
/// so that squaring cannot overflow. Returns the L1 norms.
Vec load_windows(const TransformPlan& plan, GapFiller::FilledSamples x, Index count, float* z) {
  const hn::RebindToSigned<Tag> di;
  const auto frames = hn::Min(hn::Iota(di, 0), hn::Set(di, static_cast<int>(count - 1)));
  const auto starts = hn::Mul(frames, hn::Set(di, static_cast<int>(plan.hop)));
  const Index window = std::ssize(plan.hann);
  // Even samples are the real parts of the half-length transform, and odd ones the imaginary.
  const auto get_slot = [&](Index n) {
    return z + (2 * plan.bit_reversed_indices[n / 2] + n % 2) * lanes;
  };

  const Vec centre = hn::GatherIndex(d, x.ahead + window / 2, starts);
  Vec mean = hn::Zero(d);
  Vec l1_norm = hn::Zero(d);
  for (Index n = 0; n < window; ++n) {
    const float* const side = n < window / 2 ? x.behind : x.ahead;
    const Vec sample = hn::Sub(hn::GatherIndex(d, side + n, starts), centre);
    const Vec weighted = hn::Mul(sample, hn::Set(d, plan.hann[n]));
    mean = hn::Add(mean, weighted);
    l1_norm = hn::Add(l1_norm, hn::Abs(weighted));
    hn::Store(weighted, d, get_slot(n));
  }
  const Vec gain = hn::Div(hn::Set(d, 1), hn::Max(l1_norm, hn::Set(d, 1e-37F)));
  for (Index n = 0; n < window; ++n) {
    const Vec centred = hn::NegMulAdd(mean, hn::Set(d, plan.hann[n]), hn::Load(d, get_slot(n)));
    hn::Store(hn::Mul(centred, gain), d, get_slot(n));
  }
  for (Index n = window; n < 2 * plan.point_count; ++n) hn::Store(hn::Zero(d), d, get_slot(n));
  return l1_norm;
}

/// Converts the half-length transform to a real signal's spectrum, and stores the power of bin k in
/// the real part of z[k % point_count], for k >= 1.
void compute_powers(const TransformPlan& plan, float* z) {
  const Vec quarter = hn::Set(d, 0.25F);
  for (Index k = 0; k <= plan.point_count / 2; ++k) {
    const Index mirror = (plan.point_count - k) & (plan.point_count - 1);
    const Complex p = load_complex(z, k);
    const Complex q = load_complex(z, mirror);
    Complex low{hn::Add(p.re, q.re), hn::Sub(p.im, q.im)};
    Complex high{hn::Add(p.im, q.im), hn::Sub(q.re, p.re)};
    apply_butterfly(low, high, plan, k);
    const Vec low_bin_power = hn::MulAdd(low.re, low.re, hn::Mul(low.im, low.im));
    const Vec high_bin_power = hn::MulAdd(high.re, high.re, hn::Mul(high.im, high.im));
    hn::Store(hn::Mul(low_bin_power, quarter), d, z + 2 * k * lanes);
    hn::Store(hn::Mul(high_bin_power, quarter), d, z + 2 * mirror * lanes);
  }
}

void compute_band_energies(const TransformPlan& plan, GapFiller::FilledSamples x, SignalSpan out,
                           float* z) {
  // 100 dB below the window's L1 norm, where rounding error dominates.
  const Vec floor = hn::Set(d, 1e-10F);
  std::array<float, lanes> result{};
  for (Index j = 0; j < out.range.size(); j += lanes) {
    const Index count = std::min(lanes, out.range.size() - j);
    const Vec l1_norm =
        load_windows(plan, {x.behind + j * plan.hop, x.ahead + j * plan.hop}, count, z);
    compute_fft(plan, z);
    compute_powers(plan, z);
    const Vec log_norm =
        hn::IfThenElse(hn::Gt(l1_norm, hn::Zero(d)), hn::Log(d, l1_norm), hn::Set(d, missing));
    for (int b = 0; b < out.channels; ++b) {
      Vec energy = floor;
      for (Index k = plan.edges[b]; k < plan.edges[b + 1]; ++k)
        energy = hn::Add(energy, load_complex(z, k & (plan.point_count - 1)).re);
      hn::StoreU(hn::MulAdd(log_norm, hn::Set(d, 2), hn::Log(d, energy)), d, result.data());
      std::copy_n(result.begin(), count, &out[b][j]);
    }
  }
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(compute_band_energies);

BandEnergies::BandEnergies(Index window, Index hop, int count) {
  using std::numbers::pi;
  const auto point_count = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(window)) / 2);
  plan_ = {hop, point_count};
  const auto length = static_cast<double>(window);
  for (Index n = -(window / 2); n < window - window / 2; ++n)
    plan_.hann.push_back(static_cast<float>((1 + std::cos(2 * pi * n / length)) / length));
  for (Index k = 0; k <= point_count; ++k) {
    plan_.cosines.push_back(static_cast<float>(std::cos(pi * k / point_count)));
    plan_.sines.push_back(static_cast<float>(std::sin(pi * k / point_count)));
  }
  plan_.bit_reversed_indices.resize(point_count);
  for (Index k = 1; k < point_count; ++k)
    plan_.bit_reversed_indices[k] =
        plan_.bit_reversed_indices[k / 2] / 2 + k % 2 * (point_count / 2);

  // Each band has at least one bin, so the remaining range is redivided after each band.
  plan_.edges = {1};
  for (int remaining_band_count = count; plan_.edges.back() <= point_count;
       --remaining_band_count) {
    const Index edge = plan_.edges.back();
    const double factor =
        std::pow(static_cast<double>(point_count + 1) / edge, 1.0 / remaining_band_count);
    plan_.edges.push_back(std::max<Index>(edge + 1, std::llround(edge * factor)));
  }
}

double BandEnergies::estimate_multiply_adds() const {
  const auto point_count = static_cast<double>(plan_.point_count);
  return point_count * (4 * std::log2(point_count) + 20);
}

void BandEnergies::compute_energies(SignalView in, SignalSpan out) {
  if (out.range.empty()) return;
  constexpr std::size_t max_lane_count = 16;
  scratch_.resize((2 * plan_.point_count + 1) * max_lane_count);
  void* scratch = scratch_.data();
  std::size_t capacity = scratch_.size() * sizeof(float);
  std::align(max_lane_count * sizeof(float), 1, scratch, capacity);

  const Index hop = plan_.hop;
  const SignalView input_window =
      in.slice_frames({out.range.begin * hop - get_context_before(),
                       (out.range.end - 1) * hop + get_context_after() + 1});
  for (int c = 0; c < in.channels; ++c) {
    const SignalSpan channel_bands{out.at(c * get_band_count(), out.range.begin), out.pitch,
                                   get_band_count(), out.range};
    HWY_DYNAMIC_DISPATCH(compute_band_energies)
    (plan_, gap_filler_(input_window[c]), channel_bands, static_cast<float*>(scratch));
    for (Index j = out.range.begin; j < out.range.end; ++j)
      if (std::isnan(*in.at(c, j * hop)))
        fill_signal(channel_bands.slice_frames({j, j + 1}), missing);
  }
}

}  // namespace avrflow
#endif
