#include "nodes/math/learning/trainer.hpp"

#include "nodes/math/dsp/gaps.hpp"
#include "nodes/math/eigen.hpp"
#include "nodes/math/intervals/interval_decoder.hpp"
#include "nodes/math/risk/matching.hpp"

namespace avrflow {
namespace {

constexpr int max_shard_count = 8;
constexpr int min_dropout_channel_count = 6;
constexpr std::size_t max_hard_crop_count = 256;

/// Whether the layer lowers the rate below that of the network's output, and keeps the channel
/// count.
bool is_pooling_layer(const Network& network, std::size_t layer_index) {
  const Layer& layer = network.get_layers()[layer_index];
  return layer.stride > 1 && layer.channels == network.get_channel_count(layer_index) &&
         std::ranges::any_of(network.get_operations(), [&](const Operation& operation) {
           return operation.layer == layer_index && operation.stride > network.get_stride();
         });
}

/// The ratio of a layer's output variance to its input's, at the start.
double get_initial_gain(const Network& network, std::size_t layer_index) {
  const Layer& layer = network.get_layers()[layer_index];
  if (is_pooling_layer(network, layer_index)) return 0.2;
  if (layer.residual) return 0.25;
  if (layer.activation == Activation::relu) return 2;
  // The sum over several rates is large, and large initial logits would deactivate most ReLUs.
  return network.get_period() > 1 ? 0.05 : 1;
}

/// Scales weights to preserve variance across layers. Residual layers start near the identity, and
/// pooling layers near a moving average, so that distant events reach the output from the start.
void initialise_weights(Network& network, std::optional<double> uniform_upper_bound,
                        Random random) {
  for (std::size_t i = 0; i < network.get_layers().size(); ++i) {
    const Layer& layer = network.get_layers()[i];
    const int channel_count = network.get_channel_count(i);
    const double bound = std::sqrt(3 * get_initial_gain(network, i) / channel_count / layer.kernel);
    // The gap input's weights start at 0, so it has no effect unless the training data has gaps.
    for (int out = 0; out < layer.channels; ++out)
      for (float& weight :
           std::span(network.weights)
               .subspan(network.get_filter_offset(i, out, 0), Index{channel_count} * layer.kernel))
        weight = static_cast<float>(random.draw_uniform(-bound, bound));
    for (int c = 0; is_pooling_layer(network, i) && c < layer.channels; ++c)
      for (float& weight :
           std::span(network.weights).subspan(network.get_filter_offset(i, c, c), layer.kernel))
        weight += 0.8F / static_cast<float>(layer.kernel);
  }
  if (uniform_upper_bound)
    for (float& weight : network.weights)
      weight = static_cast<float>(random.draw_uniform() * *uniform_upper_bound);
}

std::vector<WeightMatrix> list_weight_matrices(const Network& network) {
  std::vector<WeightMatrix> matrices;
  for (std::size_t i = 0; const Layer& layer : network.get_layers()) {
    matrices.push_back({network.get_kernel_offset(i), layer.channels,
                        Index{network.get_input_count(i)} * layer.kernel});
    ++i;
  }
  return matrices;
}

}  // namespace

ResolvedTrainingConfig::ResolvedTrainingConfig(const TrainSettings& settings, const StreamType& in)
    : network(settings.network.build_network(in)),
      out(settings.network.get_output_type(in, network)),
      threshold(settings.threshold),
      find_intervals(settings.find_intervals) {
  if (settings.network.output != Activation::logistic)
    fail("network.output is {}; training requires logistic",
         names(Activation{})[static_cast<std::size_t>(settings.network.output)]);
  if (settings.loss.empty()) fail("loss is empty; expected at least one loss");
  if (threshold.level.size() > 1 && threshold.level.size() != out.names.size())
    fail("threshold.level has {} values; expected 1, or one for each of the {} classes",
         threshold.level.size(), out.width());
  for (const LossSettings& loss_settings : settings.loss) {
    Loss& loss = losses.emplace_back();
    loss.loss_type = loss_settings.form;
    loss.costs = settings.risk.costs;
    loss.costs.miss = loss_settings.miss.value_or(loss.costs.miss);
    loss.costs.false_alarm = loss_settings.false_alarm.value_or(loss.costs.false_alarm);
    loss.costs.multiple = loss_settings.multiple.value_or(loss.costs.multiple);
    loss.costs.displacement = loss_settings.displacement.value_or(loss.costs.displacement);
    loss.radius = std::min(
        out.clock.convert_to_frames(loss_settings.radius.value_or(settings.risk.tolerance)), 1e9);
    loss.centring = loss_settings.centring;
    loss.inside_weight = loss_settings.inside;
    margin = std::max(margin, 3 * loss.get_margin());
  }
  const Duration radius = settings.loss.back().radius.value_or(settings.risk.tolerance);
  if (settings.network.intervals) {
    find_intervals.boundaries = true;
    threshold = {.level = find_intervals.level};
    static_cast<void>(IntervalDecoder(find_intervals, out));  // Validates the settings.
    return;
  }
  threshold.zone = threshold.zone.value_or(radius);
  threshold.spacing = threshold.spacing.value_or(radius);
  peak_picker = PeakPicker(threshold, out);
  margin = std::max({margin, peak_picker.get_context_before(), peak_picker.get_context_after()});
}

Trainer::Trainer(const TrainSettings& settings, const ResolvedTrainingConfig& config, Job& job)
    : settings_(settings),
      inside_output_count_(settings.network.intervals ? config.out.width() / 3 : 0),
      job_(job),
      network_(config.network),
      optimiser_(settings.optimiser, list_weight_matrices(network_), &job),
      step_count_(settings.first_step),
      is_bias_initialised_(!settings.network.weights.empty() || settings.initial) {
  if (settings.network.weights.empty())
    initialise_weights(network_, settings.initial, Random(settings.seed)[-1]);
  averaged_network_ = network_;
  for (int i = 0; i < std::min(settings.crops, max_shard_count); ++i)
    shards_.push_back({Backprop(network_), config.losses});
}

// Sets the output biases to log(event_rate), so that training need not learn the class prior.
void Trainer::initialise_output_bias(const Sampler& sampler) {
  const double event_rate = (sampler.get_label_count() + 1.0) / (sampler.get_frame_count() + 2.0) /
                            network_.get_output_count();
  std::fill_n(network_.weights.end() - network_.get_output_count(), network_.get_output_count(),
              static_cast<float>(std::log(event_rate)));
  std::fill_n(network_.weights.end() - network_.get_output_count(), inside_output_count_,
              -std::log(2.0F * static_cast<float>(inside_output_count_)));
  is_bias_initialised_ = true;
}

double Trainer::run_step(const Sampler& sampler, const LabelledSegment* newest_crop) {
  if (!is_bias_initialised_) initialise_output_bias(sampler);
  const double progress = settings_.online ? 0 : static_cast<double>(step_count_) / settings_.steps;
  std::size_t loss_index = settings_.online ? settings_.loss.size() - 1 : 0;
  while (loss_index + 1 < settings_.loss.size() && progress >= settings_.loss[loss_index].until)
    ++loss_index;

  // Oversampling labels by W multiplies their odds by W. Adding log W to each logit compensates, so
  // the network learns the unweighted odds and the configured costs still apply.
  const double balance = settings_.balance * std::min(1.0, 2 * (1 - progress));
  const auto logit_offset =
      static_cast<float>(std::log(sampler.compute_oversampling_factor(balance)));

  Random random = Random(settings_.seed)[step_count_];
  const auto hard_crop_count =
      std::min(std::lround(settings_.hard * settings_.crops), std::ssize(hard_crops_) / 8);
  const double offset = random.draw_uniform();
  batch_.clear();
  if (newest_crop) batch_.push_back(*newest_crop);
  for (int i = 0; std::ssize(batch_) < settings_.crops - hard_crop_count; ++i)
    batch_.push_back(sampler.draw_crop(
        std::floor(offset + (i + 1) * balance) > std::floor(offset + i * balance), random));
  while (std::ssize(batch_) < settings_.crops)
    batch_.push_back(hard_crops_[random.draw_index(std::ssize(hard_crops_))]);

  crop_losses_.resize(batch_.size());
  const auto process_shard = [&](int i) {
    BatchShard& shard = shards_[i];
    shard.backprop.set_weights(apply_dropout(shard, Random(settings_.seed)[step_count_][i]));
    shard.gradient.assign(network_.weights.size(), 0);
    for (std::size_t c = i; c < batch_.size(); c += shards_.size()) {
      // A multi-scale network would otherwise learn each event's position within its period.
      const Index phase =
          Random(settings_.seed)[step_count_][-1][c].draw_index(network_.get_period());
      crop_losses_[c] = backpropagate_crop(shard, batch_[c], phase, loss_index, logit_offset);
    }
    if (!shard.dropout_mask.empty())
      view_eigen_array(std::span(shard.gradient)) *=
          view_eigen_array(std::span(shard.dropout_mask));
  };
  job_.run_parallel_for(static_cast<int>(shards_.size()), std::ref(process_shard));
  const std::span gradient(shards_[0].gradient);
  for (BatchShard& shard : std::span(shards_).subspan(1))
    view_eigen_array(gradient) += view_eigen_array(std::span(shard.gradient));
  optimiser_.update_weights(network_.weights, gradient,
                            settings_.online ? std::nullopt : std::optional(progress));

  ++step_count_;
  const double averaging_step_count =
      std::min(settings_.average * settings_.steps,
               static_cast<double>(step_count_ - settings_.first_step) / 4);
  auto mean = view_eigen_array(std::span(averaged_network_.weights));
  mean += (view_eigen_array(std::span(network_.weights)) - mean) /
          static_cast<float>(std::max(averaging_step_count, 1.0));

  crop_losses_.resize(batch_.size() - hard_crop_count);
  if (settings_.hard > 0 && !settings_.online) store_hardest_crop(random);
  Index frame_count = 0;
  for (std::size_t c = 0; c < crop_losses_.size(); ++c) frame_count += batch_[c].frames.size();
  return std::accumulate(crop_losses_.begin(), crop_losses_.end(), 0.0) /
         static_cast<double>(frame_count);
}

// Dropping a channel equals zeroing the weights that read it, so the kernels need no dropout code.
std::span<const float> Trainer::apply_dropout(BatchShard& shard, Random random) const {
  if (settings_.dropout == 0) return network_.weights;
  shard.dropout_mask.assign(network_.weights.size(), 1);
  for (std::size_t l = 0; l < network_.get_layers().size(); ++l) {
    const Layer& layer = network_.get_layers()[l];
    const int channel_count = network_.get_channel_count(l);
    const double p = channel_count >= min_dropout_channel_count ? settings_.dropout : 0;
    for (int in = 0; in < channel_count; ++in) {
      const auto factor = static_cast<float>(random.draw_bernoulli(p) ? 0 : 1 / (1 - p));
      for (int out = 0; out < layer.channels; ++out)
        std::fill_n(&shard.dropout_mask[network_.get_filter_offset(l, out, in)], layer.kernel,
                    factor);
    }
  }
  shard.weights = network_.weights;
  view_eigen_array(std::span(shard.weights)) *= view_eigen_array(std::span(shard.dropout_mask));
  return shard.weights;
}

void Trainer::store_hardest_crop(Random& random) {
  const LabelledSegment& hardest_crop =
      batch_[std::ranges::max_element(crop_losses_) - crop_losses_.begin()];
  if (hard_crops_.size() < max_hard_crop_count)
    hard_crops_.push_back(hardest_crop);
  else
    hard_crops_[random.draw_index(max_hard_crop_count)] = hardest_crop;
}

// The gradient at a frame depends on the other frames in its zone, so both the forward and the
// backward pass include `margin` frames on each side of the crop.
double Trainer::backpropagate_crop(BatchShard& shard, const LabelledSegment& crop, Index phase,
                                   std::size_t loss_index, float logit_offset) const {
  Loss& loss = shard.losses[loss_index];
  const Index margin = loss.get_margin();
  const Range frames{crop.frames.begin - margin, crop.frames.end + margin};
  const Range shifted_frames{frames.begin + phase, frames.end + phase};
  const SignalView logits = shard.backprop.compute_logits(
      crop.signal.slice_frames(network_.get_input_range(frames))
          .renumber_frames(network_.get_input_range(shifted_frames).begin),
      shifted_frames);
  const SignalSpan logit_gradient =
      shard.logit_gradient.reset_range(logits.channels, shifted_frames);
  const Index origin = crop.step.scale_index_floor(frames.begin);
  const double fraction =
      static_cast<double>(frames.begin * crop.step.num - origin * crop.step.den) / crop.step.den;
  const bool has_ignored = !crop.ignored.empty();

  double total = 0;
  const auto get_position = [&](Index sample) {
    return (sample - origin - fraction) / crop.step.get_value();
  };
  const Range owned_frames{margin, frames.size() - margin};
  for (int c = 0; c < logits.channels; ++c) {
    const bool is_inside_output = c < inside_output_count_;
    shard.logits.resize(frames.size());
    for (Index frame = frames.begin; frame < frames.end; ++frame) {
      const bool is_masked =
          has_ignored && is_ignored(crop.ignored, crop.step.scale_index_floor(frame));
      shard.logits[frame - frames.begin] =
          is_masked ? missing
                    : *logits.at(c, frame + phase) + (is_inside_output ? 0 : logit_offset);
    }
    visit_all_missing_frames(crop.signal, frames, network_.get_stride(),
                             [&](Index frame) { shard.logits[frame - frames.begin] = missing; });
    if (is_inside_output) {
      shard.intervals.clear();
      // A boundary lies half a sample before the first sample that follows it.
      const double half_sample = 0.5 / crop.step.get_value();
      for (const Event& interval : crop.intervals)
        if (crop.class_indices[interval.label] == c)
          shard.intervals.emplace_back(get_position(interval.sample) - half_sample,
                                       get_position(interval.get_end()) - half_sample);
      total +=
          loss.compute_inside_loss(shard.logits, shard.intervals, owned_frames, logit_gradient[c]);
      continue;
    }
    shard.labels.clear();
    for (const Event& label :
         crop.get_labels_in_range({frames.begin - 2 * margin, frames.end + 2 * margin}))
      if (crop.class_indices[label.label] == c) shard.labels.push_back(get_position(label.sample));
    shard.labels.erase(std::unique(shard.labels.begin(), shard.labels.end()), shard.labels.end());
    total += loss(shard.logits, shard.labels, owned_frames, logit_gradient[c]);
  }
  shard.backprop.accumulate_gradient(logit_gradient, shard.gradient);
  return total;
}

}  // namespace avrflow
