#include "nodes/math/risk/loss.hpp"

#include "nodes/math/eigen.hpp"

namespace avrflow {
namespace {

/// Weight of a zone with missing frames. An event at a recording's edge has context on one side
/// only. At weight 1, dense events train the output at edges to exceed the threshold.
constexpr double truncated_zone_weight = 0.25;

double compute_softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Index round_to_frame(double position) { return static_cast<Index>(std::floor(position + 0.5)); }

/// Returns the frames within `radius` of `position`, always including the nearest frame.
Range get_zone_range(double position, double radius) {
  return {
      std::min(round_to_frame(position), static_cast<Index>(std::ceil(position - radius))),
      std::max(round_to_frame(position), static_cast<Index>(std::floor(position + radius))) + 1};
}

}  // namespace

double Loss::operator()(std::span<const float> logits, std::span<const double> labels,
                        Range owned_frames, std::span<float> gradient) {
  const Range all_frames{0, std::ssize(logits)};
  const double zone_radius = loss_type == LossType::sqe ? 0 : radius;
  // Background logits are gathered in `gradient`, and converted to gradients in one pass.
  std::ranges::fill(gradient, NAN);
  std::copy_n(logits.begin() + owned_frames.begin, owned_frames.size(),
              gradient.begin() + owned_frames.begin);
  for (const double label : labels) {
    const Range zone_frames =
        get_zone_range(label, loss_type == LossType::shift_tolerant ? 2 * zone_radius : zone_radius)
            .clip_to_range(all_frames);
    if (!zone_frames.empty())
      std::fill_n(gradient.begin() + zone_frames.begin, zone_frames.size(), NAN);
  }
  double total = compute_background_loss(gradient);

  for (std::size_t i = 0; i < labels.size(); ++i) {
    const double label = labels[i];
    if (!owned_frames.contains(round_to_frame(label)) || std::isnan(logits[round_to_frame(label)]))
      continue;
    const Range zone_frames = get_zone_range(label, zone_radius).clip_to_range(all_frames);
    zone_.clear();
    double weight = 1;
    for (Index frame = zone_frames.begin; frame < zone_frames.end; ++frame) {
      const auto frame_position = static_cast<double>(frame);
      if (i > 0 && frame_position <= (labels[i - 1] + label) / 2 &&
          get_zone_range(labels[i - 1], zone_radius).contains(frame))
        continue;
      if (i + 1 < labels.size() && frame_position > (label + labels[i + 1]) / 2 &&
          get_zone_range(labels[i + 1], zone_radius).contains(frame))
        continue;
      if (std::isnan(logits[frame])) {
        weight = truncated_zone_weight;
        continue;
      }
      const double logit = std::clamp(logits[frame], -80.0F, 80.0F);
      const double negative_log_complement = compute_softplus(logit);
      const double y = std::exp(logit - negative_log_complement);
      zone_.push_back({frame, frame_position - label, y, y * (1 - y), negative_log_complement,
                       negative_log_complement - logit,
                       costs.compute_displacement_cost(std::abs(frame_position - label) /
                                                       std::max(zone_radius, 0.5))});
    }
    if (zone_.empty()) continue;
    total += weight * compute_zone_loss();
    for (const ZoneOutput& output : zone_)
      gradient[output.frame] = static_cast<float>(weight * output.gradient);
  }
  return total;
}

double Loss::compute_inside_loss(std::span<const float> logits,
                                 std::span<const std::pair<double, double>> intervals,
                                 Range owned_frames, std::span<float> gradient) {
  // A frame's sign is -1 inside an interval, 1 outside, and 0 if it is excluded.
  signs_.assign(logits.size(), 0);
  const auto set_signs = [&](double begin, double end, float sign) {
    const Range frames =
        Range{static_cast<Index>(std::ceil(begin)), static_cast<Index>(std::ceil(end))}
            .clip_to_range(owned_frames);
    if (!frames.empty()) std::fill_n(signs_.begin() + frames.begin, frames.size(), sign);
  };
  std::fill_n(signs_.begin() + owned_frames.begin, owned_frames.size(), 1);
  for (const auto& [start, end] : intervals) set_signs(start, end, -1);
  for (const auto& [start, end] : intervals) {
    // The middle of a short interval always counts.
    const double distance = std::min(radius, (end - start) / 3);
    for (const double boundary : {start, end})
      set_signs(boundary - distance, boundary + distance, 0);
  }
  for (std::size_t i = 0; i < logits.size(); ++i)
    gradient[i] = signs_[i] == 0 || std::isnan(logits[i]) ? -200 : signs_[i] * logits[i];
  outputs_.resize(logits.size());
  auto z = view_eigen_array(gradient);
  auto y = view_eigen_array(std::span(outputs_));
  y = 1 / (1 + (-z).exp());
  const double total = (z.max(0) - y.max(1 - y).log()).sum();
  z = static_cast<float>(inside_weight) * view_eigen_array(std::span(signs_)) * y;
  return inside_weight * total;
}

double Loss::compute_background_loss(std::span<float> logits) {
  const auto false_alarm_cost = static_cast<float>(costs.false_alarm);
  outputs_.resize(logits.size());
  // A logit of -200 gives y = 0 in the excluded frames.
  for (float& logit : logits) logit = std::isnan(logit) ? -200 : logit;
  auto z = view_eigen_array(logits);
  auto y = view_eigen_array(std::span(outputs_));
  y = 1 / (1 + (-z).exp());
  double total = 0;
  if (loss_type == LossType::exact) {
    total = y.sum();
    z = false_alarm_cost * y * (1 - y);
  } else if (loss_type == LossType::sum || loss_type == LossType::product ||
             loss_type == LossType::sqe) {
    total = y.square().sum();
    z = 2 * false_alarm_cost * y.square() * (1 - y);
  } else {
    total = (z.max(0) - y.max(1 - y).log()).sum();
    z = false_alarm_cost * y;
  }
  return costs.false_alarm * total;
}

double Loss::compute_zone_loss() {
  switch (loss_type) {
    case LossType::sqe:
      zone_[0].cost = 0;
      return compute_quadratic_loss();
    case LossType::sum:
    case LossType::product:
      return compute_quadratic_loss() + compute_centring_loss();
    case LossType::log_product:
      return compute_log_product_loss() + compute_centring_loss();
    case LossType::log_single:
      return compute_log_single_loss() + compute_centring_loss();
    case LossType::exact:
      return compute_exact_loss() + compute_centring_loss();
    default:
      return compute_cross_entropy_loss();
  }
}

// miss * M^2 + sum(cost_i y_i^2) + multiple * sum over i < j of y_i y_j, where M is 1 - sum(y_i),
// or prod(1 - y_i) for LossType::product.
double Loss::compute_quadratic_loss() {
  double sum = 0;
  double negative_log_complement_sum = 0;
  for (const ZoneOutput& o : zone_)
    sum += o.y, negative_log_complement_sum += o.negative_log_complement;
  const double miss_term =
      loss_type == LossType::product ? std::exp(-negative_log_complement_sum) : 1 - sum;
  double total = costs.miss * miss_term * miss_term;
  for (ZoneOutput& o : zone_) {
    const double miss_term_gradient = loss_type == LossType::product ? -miss_term * o.y : -o.dy;
    total += o.cost * o.y * o.y + costs.multiple * o.y * (sum - o.y) / 2;
    o.gradient = 2 * costs.miss * miss_term * miss_term_gradient +
                 (2 * o.cost * o.y + costs.multiple * (sum - o.y)) * o.dy;
  }
  return total;
}

// -miss * log(1 - prod(1 - y_i)) - sum(cost_i log(1 - y_i))
double Loss::compute_log_product_loss() {
  double negative_log_complement_sum = 0;
  for (const ZoneOutput& o : zone_) negative_log_complement_sum += o.negative_log_complement;
  const double detection_probability = -std::expm1(-negative_log_complement_sum);
  double total = -costs.miss * std::log(detection_probability);
  for (ZoneOutput& o : zone_) {
    total += o.cost * o.negative_log_complement;
    o.gradient = o.y * (o.cost - costs.miss * (1 - detection_probability) / detection_probability);
  }
  return total;
}

// With each y an independent probability of firing, and k = exp(-cost):
//   -miss * log P(at least one fires) - multiple * log P(exactly one fires | at least one)
//   - log (the mean of k at the one that fires)
// At miss = multiple = 1 this is sum(softplus(z_i)) - logsumexp(z_i + log k_i).
double Loss::compute_log_single_loss() {
  const auto get_odds = [](const ZoneOutput& o) {
    return std::exp(o.negative_log_complement - o.negative_log_probability);
  };
  double negative_log_complement_sum = 0;
  double odds_sum = 0;
  double weighted_odds_sum = 0;
  const auto get_weight = [](const ZoneOutput& o) { return std::exp(-std::min(o.cost, 100.0)); };
  for (ZoneOutput& o : zone_) {
    o.gradient = get_odds(o);
    negative_log_complement_sum += o.negative_log_complement;
    odds_sum += o.gradient;
    weighted_odds_sum += o.gradient * get_weight(o);
  }
  const double detection_probability = -std::expm1(-negative_log_complement_sum);
  const double detection_weight = costs.miss - costs.multiple;
  for (ZoneOutput& o : zone_)
    o.gradient = o.y * (costs.multiple -
                        detection_weight * (1 - detection_probability) / detection_probability) +
                 o.gradient * ((1 - costs.multiple) / odds_sum - get_weight(o) / weighted_odds_sum);
  return costs.multiple * (negative_log_complement_sum - std::log(odds_sum)) -
         detection_weight * std::log(detection_probability) -
         std::log(weighted_odds_sum / odds_sum);
}

// The expected cost if each y is an independent detection probability: the detection nearest the
// label is the hit, and the others are multiples.
double Loss::compute_exact_loss() {
  std::ranges::sort(zone_, {}, [](auto& o) { return std::pair(std::abs(o.offset), o.frame); });
  double remaining_cost = costs.miss + costs.multiple;
  double sum = 0;
  for (auto o = zone_.rbegin(); o != zone_.rend(); ++o) {
    o->gradient = o->cost - remaining_cost;
    remaining_cost = o->y * o->cost + (1 - o->y) * remaining_cost;
    sum += o->y;
  }
  double no_detection_probability = 1;
  for (ZoneOutput& o : zone_) {
    o.gradient = (costs.multiple + o.gradient * no_detection_probability) * o.dy;
    no_detection_probability *= 1 - o.y;
  }
  return remaining_cost + costs.multiple * (sum - 1);
}

double Loss::compute_cross_entropy_loss() {
  const ZoneOutput* const max_output =
      &*std::ranges::min_element(zone_, {}, &ZoneOutput::negative_log_probability);
  const double standard_deviation = std::max(radius / 2, 0.5);
  double total = 0;
  for (ZoneOutput& o : zone_) {
    const double target = loss_type == LossType::gaussian
                              ? std::exp(-std::pow(o.offset / standard_deviation, 2) / 2)
                              : 1;
    const double positive_weight =
        loss_type == LossType::shift_tolerant && &o != max_output ? 0 : costs.miss * target;
    const double negative_weight = costs.false_alarm * (1 - target);
    total +=
        positive_weight * o.negative_log_probability + negative_weight * o.negative_log_complement;
    o.gradient = negative_weight * o.y - positive_weight * (1 - o.y);
  }
  return total;
}

// The peak picker reports the zone's centroid, so this penalises the scored displacement.
double Loss::compute_centring_loss() {
  if (centring == 0) return 0;
  double mass = 0.1;  // Gives an all-zero zone a centroid of 0, and so no cost.
  double moment = 0;
  for (const ZoneOutput& o : zone_) mass += o.y, moment += o.y * o.offset;
  const double centroid = moment / mass;
  const double weight = centring / std::pow(std::max(radius, 0.5), 2);
  for (ZoneOutput& o : zone_)
    o.gradient += 2 * weight * centroid * (o.offset - centroid) / mass * o.dy;
  return weight * centroid * centroid;
}

}  // namespace avrflow
