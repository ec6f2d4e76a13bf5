#include "nodes/math/learning/train_settings.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {

Params RiskSettings::params() {
  return Params{
             param("tolerance", tolerance, "A hit's maximum distance from its label.").required()} +
         costs.params();
}

Params LossSettings::params() {
  return {
      param("form", form,
            "The loss type. sum, product, log_product, log_single and exact are forms of the "
            "average risk; sqe "
            "is the squared error; the others are cross-entropies."),
      param("until", until, "The fraction of the steps after which the next loss is used.")
          .between(0, 1),
      param("radius", radius, "The zone radius around each label; by default, the tolerance."),
      param("miss", miss, "Overrides risk.miss in this loss.").between(0, 1e6),
      param("false_alarm", false_alarm, "Overrides risk.false_alarm in this loss.").between(0, 1e6),
      param("multiple", multiple, "Overrides risk.multiple in this loss.").between(0, 1e6),
      param("displacement", displacement,
            "Overrides risk.displacement in this loss, with the last cost at the radius.")
          .between(0, 1e6),
      param("centring", centring,
            "The weight of the penalty (centroid offset / radius)^2 on each zone.")
          .between(0, 1e6),
      param("inside", inside,
            "For intervals, the weight of the cross-entropy of each frame outside the zones of the "
            "boundaries.")
          .between(0, 1e6),
  };
}

Params TrainSettings::params() {
  return {
      param("network", network, "The network node's parameters, and any initial weights."),
      param("risk", risk, "The tolerance and the costs.").required(),
      param("loss", loss, "The loss to minimise, or a list of losses used in sequence."),
      param("optimiser", optimiser, "The weight update method and its parameters."),
      param("threshold", threshold,
            "The threshold node's parameters. By default, zone and spacing equal the loss radius, "
            "and level is selected to minimise the empirical risk."),
      param("find_intervals", find_intervals,
            "That node's parameters. It replaces the threshold node if network.intervals is set."),
      param("seed", seed, "The random seed; equal seeds give bit-identical models.").at_least(0),
      param("initial", initial, "Initialise weights from U(0, initial), without fan-in scaling."),
      param("steps", steps, "The number of weight updates.").at_least(0),
      param("first_step", first_step, "The completed step count, when resuming training.")
          .at_least(0),
      param("passes", passes, "The number of passes over the sources, each with new augmentation.")
          .at_least(1),
      param("crops", crops, "The batch size, in crops (signal segments).").between(1, 4096),
      param("crop", crop,
            "The crop length in output frames. Online training makes one step per crop.")
          .between(1, limits::max_window_frames)
          .in("frames"),
      param("balance", balance,
            "The initial fraction of crops drawn around a label; it decays to 0. The logits are "
            "corrected for this oversampling.")
          .between(0, 1),
      param("hard", hard, "The fraction of crops that repeat earlier crops with high loss.")
          .between(0, 0.9),
      param("dropout", dropout,
            "The probability of dropping each input channel, in layers with at least 6 input "
            "channels. Each mask applies to part of a batch.")
          .between(0, 0.9),
      param("average", average,
            "The saved weights are a moving average over this fraction of the steps.")
          .between(0, 1),
      param("validate", validate, "The indices of the validation recordings.").at_least(0),
      param("refit", refit,
            "The final fraction of the steps, which also trains on the validation recordings.")
          .between(0, 1),
      param("memory", memory, "The memory limit of the example pool.").between(1, 1 << 20).in("MB"),
      param("online", online,
            "Train in one pass, in stream order, and produce outputs during training."),
      param("history", history,
            "In online training, the history length that older crops are drawn from.")
          .between(0, limits::max_window_frames)
          .in("frames"),
      param("save", save, "The output path of the model."),
  };
}

}  // namespace avrflow
