#include "nodes/math/dsp/wave_selector.hpp"

namespace avrflow {

namespace {

/// A wave is never chosen if its ratio to the strongest one is below this fraction of 1, or of the
/// same ratio in the template.
constexpr float min_peak_ratio = 0.5F;
/// The cosine similarity from which a shape may match a template.
constexpr float min_similarity = 0.65F;
/// A template is discarded once another of its waves exceeds the chosen one by this factor.
constexpr float max_rival_ratio = 1.2F;
constexpr float weight_decay = 0.99F;

}  // namespace

WaveSelector::WaveSelector(int template_count, double wave_width)
    : shape_offsets_(static_cast<float>(wave_width / 2) *
                     decltype(shape_offsets_)::LinSpaced(-centre, shape_length - 1 - centre)),
      context_(static_cast<Index>(std::ceil(-shape_offsets_[0])) + 1),
      templates_(Eigen::MatrixXf::Zero(shape_length, template_count)),
      weights_(Eigen::ArrayXf::Zero(template_count)) {
  peaks_.reserve(16);
}

std::optional<float> WaveSelector::select_wave(std::span<const float> response,
                                               bool updates_templates) {
  find_peaks(response);
  if (peaks_.empty()) return std::nullopt;
  // The most used template decides, so that a second one for the same shape cannot alternate with
  // it.
  float position = peaks_[0].position;
  WaveShape chosen_shape;
  std::optional<Index> match;
  const float max_weight = weights_.maxCoeff();
  for (const Peak& peak : peaks_) {
    const WaveShape shape = sample_shape(response, peak.position);
    if (&peak == peaks_.data()) chosen_shape = shape;
    for (Index i = 0; i < weights_.size(); ++i)
      if (weights_[i] > (match ? weights_[*match] : 0) && matches_template(shape, i)) {
        match = i;
        position = peak.position;
        chosen_shape = shape;
      }
    if (match && weights_[*match] == max_weight) break;
  }
  if (!updates_templates) return position;
  if (!match) {
    weights_.minCoeff(&match.emplace());
    weights_[*match] = 0;
  }
  update_template(*match, chosen_shape);
  return position;
}

// Band-passed shapes are all fairly similar, so the template must also predict the strongest wave.
bool WaveSelector::matches_template(const WaveShape& shape, Index index) const {
  const auto expected = templates_.col(index);
  if (expected.dot(shape) < min_similarity) return false;
  const float magnitude = shape.cwiseAbs().maxCoeff();
  Index strongest = 0;
  while (strongest + 1 < shape_length && std::abs(shape[strongest]) != magnitude) ++strongest;
  return std::abs(expected[strongest] * shape[centre]) >=
         min_peak_ratio * magnitude * std::abs(expected[centre]);
}

// The peaks' positions are unpredictable, so these loops have no branch that depends on them.
void WaveSelector::find_peaks(std::span<const float> response) {
  const auto get_slopes = [&](Index i) {
    const float sign = std::copysign(1.0F, response[i]);
    return std::pair(sign * (response[i] - response[i - 1]),
                     sign * (response[i] - response[i + 1]));
  };
  peak_indices_.resize(response.size());
  std::size_t count = 0;
  for (Index i = context_ + 1; i + context_ + 1 < std::ssize(response); ++i) {
    const auto [rise, fall] = get_slopes(i);
    peak_indices_[count] = i;
    count += int{rise > 0} & int{fall >= 0} & int{rise + fall < INFINITY};
  }
  peaks_.resize(count);
  float max_magnitude = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const Index i = peak_indices_[k];
    const auto [rise, fall] = get_slopes(i);
    // The vertex of the parabola through the three samples.
    const float shift = (rise - fall) / (rise + fall) / 2;
    peaks_[k].position = static_cast<float>(i) + shift;
    peaks_[k].magnitude = std::abs(response[i]) + (rise - fall) * shift / 4;
    max_magnitude = std::max(max_magnitude, peaks_[k].magnitude);
  }
  count = 0;
  for (const Peak peak : peaks_) {
    peaks_[count] = peak;
    count += peak.magnitude >= min_peak_ratio * max_magnitude;
  }
  peaks_.resize(count);
  std::ranges::sort(peaks_, std::greater(), &Peak::magnitude);
}

WaveSelector::WaveShape WaveSelector::sample_shape(std::span<const float> response,
                                                   float position) const {
  using Points = Eigen::Array<float, shape_length, 1>;
  const Points points = position + shape_offsets_;
  const Eigen::Array<int, shape_length, 1> indices = points.cast<int>();
  Points left;
  Points right;
  for (int k = 0; k < shape_length; ++k) {
    left[k] = response[indices[k]];
    right[k] = response[indices[k] + 1];
  }
  WaveShape shape = left + (points - indices.cast<float>()) * (right - left);
  if (!std::isfinite(shape.sum())) shape = shape.array().isFinite().select(shape, 0);
  // Scale first, so that the squares of a signal in any unit stay in range.
  return (shape / shape.cwiseAbs().maxCoeff()).normalized();
}

void WaveSelector::update_template(Index index, const WaveShape& shape) {
  // The floor keeps a rare shape's template from counting as unused, and avoids denormals.
  for (float& weight : weights_) weight *= weight > 1e-6F ? weight_decay : 1;
  auto updated = templates_.col(index);
  updated = (weights_[index] * updated + shape).normalized();
  weights_[index] += 1;
  if (updated.cwiseAbs().maxCoeff() > max_rival_ratio * std::abs(updated[centre]))
    weights_[index] = 0;
}

}  // namespace avrflow
