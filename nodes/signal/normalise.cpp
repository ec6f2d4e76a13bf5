#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/node.hpp"
#include "nodes/math/dsp/gaps.hpp"
#include "nodes/math/dsp/normaliser.hpp"

namespace avrflow {
namespace {

/// Checks the start of a recording against a fixed offset and scale, which do not adapt to a signal
/// in other units.
class RangeCheck {
 public:
  RangeCheck(double offset, double scale) : offset_(offset), scale_(scale) {}

  /// Returns true once, if the samples so far are far from the offset or vary far less than the
  /// scale.
  bool find_mismatch(std::span<const float> samples, bool is_last) {
    if (sample_count_ == max_sample_count) return false;
    for (const float x : samples) {
      if (std::isnan(x)) continue;
      low_ = std::min(low_, x);
      high_ = std::max(high_, x);
      distant_count_ += std::abs(x - offset_) > 6 * scale_;
      if (++sample_count_ == max_sample_count) break;
    }
    if (sample_count_ < max_sample_count && !is_last) return false;
    return 2 * distant_count_ > sample_count_ || (high_ > low_ && high_ - low_ < scale_ / 50);
  }

 private:
  static constexpr Index max_sample_count = 1 << 14;

  double offset_;
  double scale_;
  float low_ = INFINITY;
  float high_ = -INFINITY;
  Index sample_count_ = 0;
  Index distant_count_ = 0;
};

class Normalise : public Node {
 public:
  Params params() override {
    return {
        param("span", span_, "Time constant of the running scale estimate; 0 disables scaling."),
        param(
            "baseline", baseline_,
            "Time constant of the running mean. Defaults to `span`; 0 disables mean subtraction."),
        param("compress", compress_,
              "Compress large peaks: output sign(y) * log(1 + abs(y)) instead of y."),
        param(
            "group", group_size_,
            "Update interval of the running estimates, in samples; they are interpolated linearly "
            "in between. The look-ahead is group - 1 samples, so 1 is causal, but much slower.")
            .between(1, Normaliser::max_group_size),
        param("recovery", recovery_,
              "The running estimates restart if the signal's amplitude stays 4 times below its "
              "mean, or 25 times above it, for this long. They then recover quickly from a large "
              "event."),
        param("scale", scales_,
              "The initial scale or, if `span` is 0, the fixed one: one value, or one per channel.")
            .between(1e-30, 1e30),
        param("offset", offsets_,
              "The fixed value to subtract if `baseline` is 0: one value, or one per channel. With "
              "`scale`, a signal far from it gives a warning.")
            .between(-1e30, 1e30),
    };
  }

  Shape prepare(const Context& context) override {
    const StreamType& in = context.in[0];
    initial_states_.assign(in.width(),
                           {group_size_, in.clock.convert_to_frames(baseline_.value_or(span_)),
                            in.clock.convert_to_frames(span_), compress_,
                            in.clock.convert_to_frames(recovery_.value_or(Duration{}))});
    for (const auto& [name, values] : {std::pair{"scale", &scales_}, {"offset", &offsets_}})
      if (*values) check_value_count(name, (*values)->size(), in.width());
    for (std::size_t c = 0; c < initial_states_.size(); ++c) {
      if (scales_) initial_states_[c].set_initial_scale((*scales_)[c % scales_->size()]);
      if (offsets_)
        initial_states_[c].baseline.value = static_cast<float>((*offsets_)[c % offsets_->size()]);
    }
    channels_ = initial_states_;
    record_ = context.record;
    for (std::size_t c = 0; scales_ && offsets_ && !context.in_pieces && c < channels_.size(); ++c)
      range_checks_.emplace_back(channels_[c].baseline.value, 1 / channels_[c].fixed_gain);
    in_pieces_ = context.in_pieces;
    partial_group_.reset_range(in.width(), {0, 0});
    return {.out = {in},
            .after = group_size_ - 1,
            .cost = 8.0 * in.width(),
            .offset_effect = baseline_.value_or(span_).amount > 0 ? OffsetEffect::removed
                                                                  : OffsetEffect::arbitrary};
  }

  void process(const Tick& tick) override {
    const SignalSpan out = tick.out[0].signal;
    for (int c = 0; c < std::ssize(range_checks_); ++c)
      if (range_checks_[c].find_mismatch(tick.in[0].signal.slice_frames(tick.frames)[c], tick.last))
        emit_warning(fmt::format(
            "{}: the model depends on the absolute level, and expects channel {} at about {:.3g} ± "
            "{:.3g}, but the signal is far from that; check its units and offset",
            record_, c, channels_[c].baseline.value, 1 / channels_[c].fixed_gain));
    copy_frames(partial_group_.get_view(), out);
    const Index first = (tick.frames.begin + group_size_ - 1) / group_size_ * group_size_;
    const Index last = std::max(first, tick.frames.end / group_size_ * group_size_);
    if (first < last) normalise_frames(tick.in[0].signal, out.slice_frames({first, last}));
    if (last >= tick.frames.end) return;
    normalise_frames(tick.in[0].signal,
                     partial_group_.reset_range(out.channels, {last, last + group_size_}));
    copy_frames(partial_group_.get_view(), out);
  }

 private:
  void normalise_frames(SignalView in, SignalSpan out) {
    for (int c = 0; c < out.channels; ++c)
      normalise_channel(c, in.slice_frames(out.range)[c], out[c]);
  }

  /// If `in_pieces_`, resets the channel's state after each group whose samples are all missing.
  void normalise_channel(int channel_index, std::span<const float> in, std::span<float> out) {
    Normaliser& channel = channels_[channel_index];
    Index processed_count = 0;
    for (Range gap; in_pieces_ && !(gap = find_next_gap(in, gap.end)).empty();) {
      const Index group_boundary = gap.end / group_size_ * group_size_;
      if (group_boundary - gap.begin < group_size_) continue;
      channel.normalise_samples(in.subspan(processed_count, group_boundary - processed_count),
                                out.subspan(processed_count, group_boundary - processed_count));
      channel = initial_states_[channel_index];
      processed_count = group_boundary;
    }
    channel.normalise_samples(in.subspan(processed_count), out.subspan(processed_count));
  }

  Duration span_{1024};
  std::optional<Duration> baseline_;
  bool compress_ = false;
  int group_size_ = Normaliser::max_group_size;
  std::optional<Duration> recovery_;
  std::optional<std::vector<double>> scales_;
  std::optional<std::vector<double>> offsets_;
  std::string record_;
  std::vector<RangeCheck> range_checks_;
  bool in_pieces_ = false;
  std::vector<Normaliser> initial_states_;
  std::vector<Normaliser> channels_;
  Signal partial_group_;  ///< Output of the group in which the previous tick ended.
};

}  // namespace

NodeType normalise_node() {
  return {"normalise",
          "Subtracts a running mean and divides by a running scale, which removes units, offsets "
          "and slow gain changes. The output is y = (x - m) / s, where m = EMA(x), s = "
          "EMA(sqrt(abs(x - m)))^2 / 0.676, and EMA is an exponential moving average. Gaussian "
          "noise is scaled to unit variance.",
          {{"signal", {Kind::signal}}},
          {{"signal", {Kind::signal}}},
          make<Normalise>};
}

}  // namespace avrflow
