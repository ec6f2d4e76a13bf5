#include "nodes/math/dsp/normaliser.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "nodes/contract/signal.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/dsp/normaliser.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "nodes/math/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

/// After each block of groups, restarts `root` if it is far from all values in the last two blocks.
/// Returns whether it did.
HWY_INLINE bool restart_if_stale(Normaliser::RunningMean& root, Normaliser::RecentExtremes& recent,
                                 float value, int block_size) {
  recent.low = std::min(recent.low, value);
  recent.high = std::max(recent.high, value);
  if (HWY_LIKELY(++recent.count < block_size)) return false;
  const float low = std::min(recent.low, recent.previous_low);
  const float high = std::max(recent.high, recent.previous_high);
  // The limits are on roots, so their squares apply to the scale.
  const bool is_stale = root.value > 2 * high || 5 * root.value < low;
  if (is_stale) root = {(low + high) / 2, std::min(root.count, 2.0F * block_size), root.rate};
  recent = {.previous_low = recent.low, .previous_high = recent.high};
  return is_stale;
}

/// sign(x) log(1 + |x|), to about six digits. With 1 + |x| = 2^n m and m near 1, the logarithm of m
/// is the series of 2 atanh((m - 1) / (m + 1)).
template <class Tag, class Vector = hn::Vec<Tag>>
HWY_INLINE Vector compress_amplitude(Tag d, Vector x) {
  const hn::RebindToSigned<Tag> bits;
  const Vector one = hn::Set(d, 1);
  const auto magnitude_bits = hn::BitCast(bits, hn::Add(hn::Abs(x), one));
  const auto n =
      hn::ShiftRight<23>(hn::Sub(magnitude_bits, hn::BitCast(bits, hn::Set(d, std::sqrt(0.5F)))));
  const Vector m = hn::BitCast(d, hn::Sub(magnitude_bits, hn::ShiftLeft<23>(n)));
  const Vector z = hn::Div(hn::Sub(m, one), hn::Add(m, one));
  const Vector square = hn::Mul(z, z);
  const Vector series =
      hn::MulAdd(hn::MulAdd(square, hn::Set(d, 0.4F), hn::Set(d, 2.0F / 3)), square, hn::Set(d, 2));
  const Vector log =
      hn::MulAdd(hn::ConvertTo(d, n), hn::Set(d, std::numbers::ln2_v<float>), hn::Mul(z, series));
  return hn::IfThenElse(hn::Eq(x, x), hn::CopySignToAbs(log, x), x);
}

/// A batch of groups. Each stage processes every group before the next stage starts, since one
/// group's full dependency chain is too long for out-of-order execution to overlap groups.
/// Each group occupies `width` lanes.
template <int width>
class GroupBatch {
  using Vector = hn::Vec<hn::CappedTag<float, width>>;
  static constexpr hn::CappedTag<float, width> d{};
  static constexpr int lanes = hn::MaxLanes(d);

 public:
  static constexpr int max_group_count = 64;

  GroupBatch(int size, double recovery_span)
      : group_size_(size),
        block_size_(static_cast<int>(std::min(std::ceil(recovery_span / 2 / size), 1e9))) {
    for (int i = 0; i < width; ++i) {
      padding_[i] = i < size ? 0 : missing;
      ramp_[i] = static_cast<float>(i + 1) / static_cast<float>(size);
    }
  }

  void process_groups(Normaliser& n, const float* x, float* y, int count) {
    group_count_ = count;
    compute_means(x);
    update_baseline(n);
    subtract_baseline(x);
    update_root_mean(n);
    compute_gains(n);
    // Groups smaller than `width` overlap when stored, and the last would overrun `y`.
    float* const to = group_size_ == width ? y : samples_.data();
    apply_gains(to);
    for (int i = 0; n.compress && i < count * group_size_; i += lanes)
      hn::StoreU(compress_amplitude(d, hn::LoadU(d, to + i)), d, to + i);
    if (to != y) std::copy_n(to, count * group_size_, y);
  }

 private:
  /// One value per group, padded for a final partial vector.
  using GroupValues = std::array<float, max_group_count + width>;

  /// The lanes from `group_size_` on are set to NaN.
  HWY_INLINE Vector load_group(const float* group_samples, int i) const {
    return hn::Or(hn::LoadU(d, group_samples + i), hn::Load(d, &padding_[i]));
  }

  HWY_INLINE Vector evaluate_ramp(Index g, int i) const {
    return hn::MulAdd(hn::Load(d, &ramp_[i]), hn::Set(d, ramp_delta_[g]),
                      hn::Set(d, ramp_start_[g]));
  }

  /// totals[g] is the sum of the lanes of compute_term(g, i), over each vector i of group g.
  template <class Term>
  HWY_INLINE void sum_groups(GroupValues& totals, Term compute_term) {
    for (Index g = 0, count = group_count_; g < count; g += 4) {
      Vector vectors[4];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        const Index group_index = std::min(g + k, count - 1);
        vectors[k] = compute_term(group_index, 0);
        for (int i = lanes; i < width; i += lanes)
          vectors[k] = hn::Add(vectors[k], compute_term(group_index, i));
      }
      store_totals(d, vectors, &totals[g]);
    }
  }

  void compute_means(const float* x) {
    sum_groups(mean_, [&, size = Index{group_size_}](Index g, int i)
                          HWY_ATTR { return zero_missing_lanes(d, load_group(x + g * size, i)); });
    // One sum packs two counts: 1 per present sample, and 1/32 per sample equal to the first.
    sum_groups(sample_weight_, [&, size = Index{group_size_}](Index g, int i) HWY_ATTR {
      const Vector v = load_group(x + g * size, i);
      return hn::Add(hn::IfThenElseZero(hn::Eq(v, v), hn::Set(d, 1)),
                     hn::IfThenElseZero(hn::Eq(v, hn::Set(d, x[g * size])), hn::Set(d, 1.0F / 32)));
    });
    std::fill_n(&mean_[group_count_], width, 0);
    std::fill_n(&sample_weight_[group_count_], width, 0);
    for (int g = 0; g < group_count_; g += lanes) {
      const Vector packed_counts = hn::LoadU(d, &sample_weight_[g]);
      const Vector present_count = hn::Floor(packed_counts);
      const Vector sample_weight = hn::Div(hn::Set(d, 1), present_count);
      hn::StoreU(sample_weight, d, &sample_weight_[g]);
      hn::StoreU(hn::Mul(hn::LoadU(d, &mean_[g]), sample_weight), d, &mean_[g]);
      hn::StoreU(
          hn::NegMulAdd(hn::Sub(packed_counts, present_count), hn::Set(d, 32), present_count), d,
          &differing_count_[g]);
    }
  }

  /// Updates the baseline from `mean_`, and sets its linear ramp over each group.
  HWY_NOINLINE void update_baseline(Normaliser& n) {
    const auto span = static_cast<float>(std::max(n.baseline_span / group_size_, 1.0));
    const bool has_baseline = n.baseline_span > 0;
    Normaliser::RunningMean baseline = n.baseline;
    float previous = n.previous.value_or(missing);
    for (int g = 0; g < group_count_; ++g) {
      const float mean = mean_[g];
      is_restarted_[g] = false;
      if (HWY_UNLIKELY(!std::isfinite(mean))) {
        // Restart the mean, since the offset may differ after a gap.
        baseline.count = 0;
        ramp_start_[g] = ramp_delta_[g] = sample_weight_[g] = missing;
        continue;
      }
      if (HWY_UNLIKELY(sample_weight_[g] >= 1)) differing_count_[g] += mean != previous;
      // A large event displaces the baseline, and so keeps the scale large after it ends. The
      // change between group means does not depend on the baseline, so it shows the end.
      if (has_baseline && block_size_ > 0 && differing_count_[g] > 0 && baseline.count > 0) {
        const float change = std::sqrt(std::abs(mean - previous));
        n.change.add_value(change, span);
        is_restarted_[g] = restart_if_stale(n.change, n.recent_changes, change, block_size_);
        if (HWY_UNLIKELY(is_restarted_[g])) baseline.count = 0;
      }
      if (HWY_UNLIKELY(has_baseline && baseline.count == 0)) baseline.value = mean;
      ramp_start_[g] = baseline.value;
      if (has_baseline) baseline.add_value(mean, span);
      ramp_delta_[g] = baseline.value - ramp_start_[g];
      previous = mean;
    }
    n.baseline = baseline;
    n.previous = previous;
  }

  void subtract_baseline(const float* x) {
    sum_groups(root_, [&, size = Index{group_size_}](Index g, int i) HWY_ATTR {
      const Vector h = hn::Sub(load_group(x + g * size, i), evaluate_ramp(g, i));
      hn::Store(h, d, &samples_[g * width + i]);
      return hn::Sqrt(zero_missing_lanes(d, hn::Abs(h)));
    });
  }

  /// Replaces each group's sum in `root_` with the running mean.
  HWY_NOINLINE void update_root_mean(Normaliser& n) {
    const auto span = static_cast<float>(std::max(n.scale_span / group_size_, 1.0));
    Normaliser::RunningMean root = n.root;
    Normaliser::RecentExtremes recent = n.recent_roots;
    for (int g = 0; g < group_count_; ++g) {
      if (HWY_UNLIKELY(is_restarted_[g])) root.count = 0;
      // Skip constant groups: they have no scale, and the gain would amplify rounding errors.
      if (HWY_LIKELY(sample_weight_[g] > 0 && (differing_count_[g] > 0 || root.count == 0))) {
        root.add_value(root_[g] * sample_weight_[g], span);
        if (block_size_ > 0)
          restart_if_stale(root, recent, root_[g] * sample_weight_[g], block_size_);
      }
      root_[g] = root.value;
    }
    n.root = root;
    n.recent_roots = recent;
  }

  /// Sets the gain's linear ramp over each group. Like `root_`, the gain is constant in a gap.
  void compute_gains(Normaliser& n) {
    std::fill_n(&root_[group_count_], width, 0);
    for (int g = 0; g < group_count_; g += lanes) {
      const Vector root = hn::LoadU(d, &root_[g]);
      const Vector gain = hn::Div(hn::Set(d, Normaliser::normal_scale),
                                  hn::Max(hn::Mul(root, root), hn::Set(d, 1e-30F)));
      hn::StoreU(n.scale_span > 0 ? gain : hn::Set(d, n.fixed_gain), d, &root_[g]);
    }
    const GroupValues& gain = root_;
    ramp_start_[0] = n.gain > 0 ? std::min(n.gain, 2 * gain[0]) : gain[0];
    for (int g = 1; g < group_count_; ++g) ramp_start_[g] = std::min(gain[g - 1], 2 * gain[g]);
    for (int g = 0; g < group_count_; ++g) ramp_delta_[g] = gain[g] - ramp_start_[g];
    n.gain = gain[group_count_ - 1];
  }

  /// Also removes the padding between groups.
  void apply_gains(float* y) const {
    const int size = group_size_;
    for (int g = 0, count = group_count_; g < count; ++g)
      for (int i = 0; i < width; i += lanes)
        hn::StoreU(hn::Mul(hn::Load(d, &samples_[g * width + i]), evaluate_ramp(g, i)), d,
                   y + g * size + i);
  }

  alignas(64) std::array<float, width> padding_;
  alignas(64) std::array<float, width> ramp_;
  alignas(64) std::array<float, max_group_count * width> samples_;
  GroupValues mean_;
  GroupValues sample_weight_;    ///< 1 / present sample count; NaN in a gap.
  GroupValues differing_count_;  ///< Samples unequal to the first (if single, to the last mean).
  GroupValues root_;
  GroupValues ramp_start_;  ///< The linear ramp over a group: first of baseline, then of gain.
  GroupValues ramp_delta_;
  std::array<bool, max_group_count> is_restarted_;  ///< Whether the baseline restarts there.
  int group_size_;
  int block_size_;  ///< In groups: half the recovery span.
  int group_count_ = 0;
};

template <class Batch>
void normalise_batches(Normaliser& state, const float* x, float* y, Index group_count) {
  Batch batch(state.group_size, state.recovery_span);
  for (Index first = 0; first < group_count; first += Batch::max_group_count)
    batch.process_groups(state, x + first * state.group_size, y + first * state.group_size,
                         std::min<Index>(group_count - first, Batch::max_group_count));
}

void normalise_groups(Normaliser& state, const float* x, float* y, Index group_count) {
  if (state.group_size <= 8) return normalise_batches<GroupBatch<8>>(state, x, y, group_count);
  normalise_batches<GroupBatch<Normaliser::max_group_size>>(state, x, y, group_count);
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(normalise_groups);

void Normaliser::set_initial_scale(double scale) {
  fixed_gain = static_cast<float>(1 / scale);
  // The initial value counts as an eighth of the span.
  root.value = static_cast<float>(std::sqrt(normal_scale * scale));
  root.count = static_cast<float>(std::floor(scale_span / group_size / 8));
  has_started = scale_span == 0;
}

void Normaliser::normalise_samples(std::span<const float> in, std::span<float> out) {
  const auto kernel = HWY_DYNAMIC_DISPATCH(normalise_groups);
  Index processed_count = 0;
  if (!has_started) {
    // A constant prefix is excluded from the means, and its output is 0.
    const Index size = std::ssize(in);
    Index first = 0;
    for (; first < size && std::isnan(in[first]); ++first) out[first] = missing;
    // One sample is not a constant prefix, but look-ahead to test that is limited to its group.
    const bool is_changing = !previous && first < size && (first + 1) % group_size != 0 &&
                             std::islessgreater(in[first], in[first + 1]);
    if (first < size && !previous) previous = in[first];
    for (const float initial_value = previous.value_or(0);
         !is_changing && first < size && !std::islessgreater(in[first], initial_value); ++first)
      out[first] = std::isnan(in[first]) ? missing : 0;
    if (first == size) return;
    has_started = true;
    const Index group_offset = first % group_size;
    processed_count = first - group_offset + group_size;
    std::array<float, max_group_size> first_group{};
    first_group.fill(missing);
    std::copy(in.begin() + first, in.begin() + processed_count, first_group.begin() + group_offset);
    kernel(*this, first_group.data(), first_group.data(), 1);
    std::copy(first_group.begin() + group_offset, first_group.begin() + group_size,
              out.begin() + first);
  }
  kernel(*this, in.data() + processed_count, out.data() + processed_count,
         (std::ssize(in) - processed_count) / group_size);
}

}  // namespace avrflow
#endif
