#include "nodes/training/augmenter.hpp"

#include <utility>
#include "nodes/math/eigen.hpp"

namespace avrflow {

namespace {

constexpr Index segments_per_run = 32;
constexpr Index segments_per_background = 4;

/// The indices of independent random sequences. Those from 0 up are each channel's added noise.
enum Sequence {
  gain = -2,
  has_noise = -3,
  flip = -4,
  gap = -5,
  tilt = -6,
  mix = -7,
  cut = -8,
  amplify = -9,
  background = -10,
  surrogate = -11,
  event_gain = -12,
  strong_segment = -13,
  transient = -14
};

/// The mean absolute first difference, without missing samples.
float compute_mean_slope(std::span<const float> samples) {
  const auto x = view_eigen_array(samples);
  return compute_present_mean((x.tail(x.size() - 1) - x.head(x.size() - 1)).abs());
}

/// Multiplies the signal's deviation from the line between the ends of `range`.
void amplify_range(Block& segment, Range range, double factor) {
  const SignalSpan part = segment.signal.get_span().slice_frames(range);
  for (int c = 0; c < part.channels && !range.empty(); ++c) {
    auto x = view_eigen_array(part[c]);
    const auto line = Eigen::ArrayXf::LinSpaced(x.size(), x[0], x[x.size() - 1]);
    if (line.allFinite()) x = line + static_cast<float>(factor) * (x - line);
  }
}

}  // namespace

Augmenter::Augmenter(const AugmentSettings& settings, const NoiseBank* noise_bank,
                     int channel_count, Index segment_length, Index run_offset, Random random)
    : settings_(settings),
      noise_bank_(noise_bank),
      segment_length_(segment_length),
      run_offset_(run_offset),
      random_(random),
      mixer_(settings.mix, random[mix]),
      event_scaler_(settings.event_gain, std::max<Index>(segment_length / 64, 1),
                    random[event_gain]),
      negatives_(segment_length),
      noise_(segment_length) {
  channels_.assign(channel_count,
                   {{settings.tilt, static_cast<double>(segment_length) / 8, random[tilt]}});
}

void Augmenter::augment_segment(Block& segment) {
  segment_index_ = segment.range.begin / segment_length_;
  const SignalSpan signal = segment.signal.get_span();
  if (settings_.event_gain > 0) event_scaler_.scale_events(signal, segment.events);
  if (settings_.mix > 0) mixer_.mix_channels(signal);
  if (settings_.cut > 0) cut_events(segment);
  if (settings_.background > 0) sample_strong_segment(signal);
  if (is_background(segment_index_)) replace_with_background(segment);
  for (int c = 0; c < signal.channels; ++c) distort_channel(signal[c], c);
  mark_background_edges(segment);
  amplify_part(segment);
  split_into_pieces(segment);
}

void Augmenter::ignore_discontinuity(Block& segment, Index frame) const {
  const Index radius = segment_length_ / 48;
  segment.ignored.push_back(Range{frame - radius, frame + radius}.clip_to_range(segment.range));
}

// What precedes the event stays, so that the network learns not to fire on expectation alone.
void Augmenter::cut_events(Block& segment) {
  std::vector<Event>& labels = segment.events;
  const double lead_length = static_cast<double>(segment_length_) / 48;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Index label = labels[i].sample;
    Random random = random_[cut][label];
    if (!random.draw_bernoulli(settings_.cut)) continue;
    const Index previous = i > 0 ? labels[i - 1].sample : segment.range.begin;
    const Index next = i + 1 < labels.size() ? labels[i + 1].sample : segment.range.end;
    const Range range{
        label - std::llround(lead_length * random.draw_uniform(1, 1.5)),
        label + std::llround(static_cast<double>(next - label) * random.draw_uniform(0.4, 0.8))};
    if (range.begin <= previous || static_cast<double>(range.end - label) < 2 * lead_length)
      continue;
    const SignalSpan part = segment.signal.get_span().slice_frames(range);
    if (std::ranges::any_of(part[0], [](float x) { return std::isnan(x); })) continue;
    for (int c = 0; c < part.channels; ++c) negatives_.replace_with_line(part[c], random[c]);
    ignore_discontinuity(segment, range.end);
    const Range precursor{
        std::max(std::midpoint(previous, label), range.begin - segment_length_ / 12), range.begin};
    amplify_range(segment, precursor, std::pow(3, random.draw_uniform()));
    labels.erase(labels.begin() + static_cast<Index>(i--));
  }
}

void Augmenter::distort_channel(std::span<float> samples, int channel) {
  ChannelState& state = channels_[channel];
  if (settings_.tilt > 0) state.tilt.filter_samples(samples);
  auto x = view_eigen_array(samples);
  const auto [mean, deviation] = compute_mean_and_deviation(samples);
  // Minimum over two segments, so that a rare large event does not raise the noise level.
  const float typical_deviation =
      std::min(deviation, std::exchange(state.previous_deviation, deviation));
  if (settings_.gain > 0 && deviation > 0) {
    const auto draw_gain = [&](Index knot) {
      return static_cast<float>(
          std::exp(random_[gain][knot].draw_uniform(-settings_.gain, settings_.gain)));
    };
    if (std::isnan(state.centre)) state.centre = mean;
    x = state.centre +
        (x - state.centre) * Eigen::ArrayXf::LinSpaced(segment_length_, draw_gain(segment_index_),
                                                       draw_gain(segment_index_ + 1));
  }
  if (settings_.noise > 0 && typical_deviation > 0 && !is_background(segment_index_) &&
      random_[has_noise][segment_index_].draw_bernoulli(settings_.noisy))
    add_noise(samples, typical_deviation, random_[channel][segment_index_]);
  if (random_[flip][channel].draw_bernoulli(settings_.flip[channel % settings_.flip.size()]))
    x = -x;
}

void Augmenter::add_noise(std::span<float> samples, float deviation, Random random) const {
  const auto noise = noise_bank_->draw_noise(segment_length_, random);
  if (settings_.noise_slope)
    deviation = std::min(deviation, static_cast<float>(*settings_.noise_slope) *
                                        compute_mean_slope(samples) / compute_mean_slope(noise));
  const auto size = static_cast<float>(noise.size());
  const double noise_ratio =
      settings_.noise * std::pow(random.draw_uniform(), 2) * (random.draw_bernoulli(0.5) ? 1 : -1);
  // Fade the noise in and out, since a step would resemble an event.
  const auto ramp = Eigen::ArrayXf::LinSpaced(std::ssize(noise), 0, size);
  view_eigen_array(samples.first(noise.size())) += static_cast<float>(noise_ratio) * deviation *
                                                   view_eigen_array(noise) *
                                                   (ramp.min(size - ramp) * (8 / size)).min(1);
}

void Augmenter::amplify_part(Block& segment) const {
  Random random = random_[amplify][segment_index_];
  if (!random.draw_bernoulli(settings_.amplify)) return;
  // The part ends shortly before a label, if there is one: that event is the hard one to find.
  const Index anchor = segment.events.empty()
                           ? segment.range.end
                           : segment.events[random.draw_index(std::ssize(segment.events))].sample;
  // Until the normaliser recovers, an event resembles any weak wave, so that part is ignored.
  const Index recovery_length = 3 * segment_length_ / 16;
  const Index end = anchor - recovery_length - random.draw_index(segment_length_ / 4);
  const Range range =
      Range{end - 1 - random.draw_index(segment_length_ / 2), end}.clip_to_range(segment.range);
  if (range.empty()) return;
  // A smaller gain would teach that a weak wave beside an event is an event too.
  amplify_range(segment, range, std::pow(1000, random.draw_uniform(0.45, 1)));
  ignore_discontinuity(segment, range.begin);
  ignore_discontinuity(segment, range.end);
  segment.ignored.push_back({range.end, range.end + recovery_length - segment_length_ / 48});
}

bool Augmenter::is_background(Index segment_index) const {
  return random_[background][segment_index / segments_per_background].draw_bernoulli(
      settings_.background);
}

// A quarter of the noise follows the signal directly. The rest is a recording of its own, to which
// the front end adapts fully.
void Augmenter::mark_background_edges(Block& segment) const {
  const auto is_separate = [&](Index index) {
    return settings_.pieces > 0 && is_background(index) &&
           random_[background][index / segments_per_background][1].draw_bernoulli(0.75);
  };
  const auto is_edge_after = [&](Index index) {
    return (index + 1) % segments_per_background == 0 &&
           (is_background(index) || is_background(index + 1));
  };
  if (segment_index_ > 0 && is_edge_after(segment_index_ - 1))
    ignore_discontinuity(segment, segment.range.begin);
  if (!is_edge_after(segment_index_)) return;
  if (is_separate(segment_index_) || is_separate(segment_index_ + 1))
    insert_gap_before(segment, segment.range.end);
  else
    ignore_discontinuity(segment, segment.range.end);
}

// Each segment so far is kept with a probability proportional to its variance, so that the spectra
// of the kept ones average to the recording's, also where events are rare.
void Augmenter::sample_strong_segment(SignalView signal) {
  const double variance = std::pow(compute_mean_and_deviation(signal[0]).second, 2);
  variance_sum_ += variance;
  if (random_[strong_segment][segment_index_].draw_uniform() * variance_sum_ <= variance)
    copy_frames(signal, strong_segment_.reset_range(signal.channels, signal.range));
}

void Augmenter::replace_with_background(Block& segment) {
  segment.events.clear();
  Random random = random_[background][segment_index_ / segments_per_background][0];
  const double level = std::pow(0.01, std::pow(random.draw_uniform(), 2));
  const NoiseColour colour = NoiseColour::draw(random);
  const bool uses_strong_segment = random.draw_bernoulli(0.5);
  const bool uses_noise_bank = random.draw_bernoulli(settings_.noise_files.empty() ? 0.2 : 0.5);
  const SignalSpan signal = segment.signal.get_span();
  const std::span samples(noise_);
  auto noise = view_eigen_array(samples);
  for (int c = 0; c < signal.channels; ++c) {
    auto x = view_eigen_array(signal[c]);
    const auto [mean, deviation] = compute_mean_and_deviation(signal[c]);
    if (Random table_random = random[c]; uses_noise_bank) {
      const auto table =
          noise_bank_->draw_noise(segments_per_background * segment_length_, table_random);
      for (Index i = 0; i < segment_length_; ++i)
        samples[i] =
            table[(segment_index_ % segments_per_background * segment_length_ + i) % table.size()];
    } else {
      noise = uses_strong_segment ? view_eigen_array(strong_segment_.get_view()[c])
                                  : view_eigen_array(SignalView(signal)[c]);
      negatives_.replace_with_surrogate(samples, colour, random_[surrogate][c][segment_index_]);
    }
    noise *= static_cast<float>(level) * deviation;
    // Continue the previous segment of the same background without a step.
    float& last_sample = channels_[c].last_background_sample;
    const bool is_continued =
        segment_index_ % segments_per_background > 0 && !std::isnan(last_sample);
    const float step = is_continued ? last_sample - noise[0] - channels_[c].background_mean : 0;
    if (!is_continued) channels_[c].background_mean = mean;
    x = x.isNaN().select(x, channels_[c].background_mean + noise +
                                step * Eigen::ArrayXf::LinSpaced(segment_length_, 1, -7).max(0));
    last_sample = signal[c].back();
  }
}

// Only some runs of `segments_per_run` segments get gaps, so preprocessing settles in the rest.
// Gaps end at multiples of segment_length_ / 2, so each piece is aligned like a new recording.
void Augmenter::split_into_pieces(Block& segment) const {
  const Index run_index = run_offset_ + segment_index_ / segments_per_run;
  if (std::llround(settings_.pieces * run_index) ==
      std::llround(settings_.pieces * (run_index + 1)))
    return;
  for (const Index end : {segment.range.begin + segment_length_ / 2, segment.range.end})
    insert_gap_before(segment, end);
}

void Augmenter::insert_gap_before(Block& segment, Index end) const {
  const Range range{end - segment_length_ / 8 - random_[gap][end].draw_index(segment_length_ / 8),
                    end};
  fill_signal(segment.signal.get_span().slice_frames(range), missing);
  segment.ignored.push_back(range);
  Random random = random_[transient][end];
  if (!random.draw_bernoulli(settings_.transient)) return;
  const Index length = 2 + random.draw_index(segment_length_ / 24);
  add_transient(segment, {range.begin - length, range.begin}, true, random[0]);
  add_transient(segment, {range.end, range.end + length}, false, random[1]);
}

// The transient grows towards the gap. It would hide an event, so it is added only away from
// labels.
void Augmenter::add_transient(Block& segment, Range range, bool is_rising, Random random) const {
  const auto is_near = [&](const Event& label) {
    return Range{range.begin - segment_length_ / 48, range.end + segment_length_ / 48}.contains(
        label.sample);
  };
  if (range.end > segment.range.end || std::ranges::any_of(segment.events, is_near)) return;
  const SignalSpan signal = segment.signal.get_span();
  const double gain = std::pow(30, random.draw_uniform());
  const auto ramp = Eigen::ArrayXf::LinSpaced(range.size(), is_rising ? 0 : 1, is_rising ? 1 : 0);
  for (int c = 0; c < signal.channels; ++c)
    view_eigen_array(signal.slice_frames(range)[c]) +=
        static_cast<float>(gain * random.draw_normal()) *
        compute_mean_and_deviation(signal[c]).second * ramp.cube();
}

}  // namespace avrflow
