// The training losses: differentiable forms of the average risk, and standard baselines.
//
// Each frame within `radius` of a label is in the zone of its nearest label (the earlier on a tie);
// other frames are background. Overlapping zones would let one detection match two labels.
#pragma once

#include <span>

#include "nodes/math/risk/risk.hpp"

namespace avrflow {

class Loss {
 public:
  LossType loss_type = LossType::sum;
  Costs costs;
  double radius = 0;  ///< In frames.
  /// For the AVR losses, the cost of a zone whose centroid is `radius` from its label.
  double centring = 0;
  double inside_weight = 0;

  /// Returns the loss of the background in `owned_frames`, and of the zones whose labels round into
  /// it. Writes d(loss)/d(logit) to `gradient`. Missing logits are excluded, and reduce their
  /// zone's weight. `labels` are sorted positions in `logits`, which must extend get_margin()
  /// frames beyond `owned_frames`.
  double operator()(std::span<const float> logits, std::span<const double> labels,
                    Range owned_frames, std::span<float> gradient);

  /// The weighted cross-entropy of being inside an interval, in the same manner. `intervals` has
  /// the starts and ends as positions in `logits`. Frames near those are excluded, since they are
  /// imprecise.
  double compute_inside_loss(std::span<const float> logits,
                             std::span<const std::pair<double, double>> intervals,
                             Range owned_frames, std::span<float> gradient);

  Index get_margin() const { return static_cast<Index>(std::ceil(radius + 0.5)); }

 private:
  struct ZoneOutput {
    Index frame;
    double offset;  ///< Frames from the label.
    double y;
    double dy;                        ///< dy/d(logit)
    double negative_log_complement;   ///< -log(1 - y)
    double negative_log_probability;  ///< -log(y)
    double cost;                      ///< Displacement cost of a hit at this frame.
    double gradient;                  ///< d(loss)/d(logit)
  };

  /// Returns the background loss, and replaces each logit with its gradient.
  double compute_background_loss(std::span<float> logits);
  double compute_zone_loss();
  double compute_quadratic_loss();
  double compute_log_product_loss();
  double compute_log_single_loss();
  double compute_exact_loss();
  double compute_cross_entropy_loss();
  double compute_centring_loss();

  std::vector<ZoneOutput> zone_;
  std::vector<float> outputs_;
  std::vector<float> signs_;
};

}  // namespace avrflow
