#include "nodes/formats/recording/fault_detector.hpp"

#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {
namespace {

/// A signal that has varied for fewer samples may be one event on a constant baseline.
constexpr Index min_varying_length = 256;

Index convert_to_sample_count(double seconds, std::optional<double> rate, Index low, Index high) {
  constexpr double assumed_rate = 250;
  return static_cast<Index>(std::clamp<double>(seconds * rate.value_or(assumed_rate), low, high));
}

/// Matches sentinel values such as -9999, which loggers write for a missing measurement.
bool is_all_nines(float magnitude) {
  return magnitude == 9999 || magnitude == 99999 || magnitude == 999999 || magnitude == 9999999;
}

/// Describes the samples that precede a constant run.
struct RunOnset {
  bool is_jump;
  bool is_gradual;  ///< By quantisation steps, as a smooth signal reaches a turning point.
  int repeat_count;
};

RunOnset classify_run_onset(std::span<const float> window, float value) {
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  float min_step = HUGE_VALF;
  int repeat_count = 0;
  for (float previous = missing; const float sample : window) {
    low = std::min(low, sample);
    high = std::max(high, sample);
    repeat_count += sample == previous;
    if (sample != previous) min_step = std::min(min_step, std::abs(sample - previous));
    previous = sample;
  }
  const float margin = low < high ? std::max((high - low) / 2, 4 * min_step) : 0;
  constexpr std::size_t recent_count = 4;
  const auto is_near = [&](float sample) { return std::abs(sample - value) <= 8 * min_step; };
  return {value < low - margin || value > high + margin,
          window.size() >= recent_count && std::ranges::all_of(window.last(recent_count), is_near),
          repeat_count};
}

}  // namespace

FaultDetector::FaultDetector(std::optional<double> rate, float zero, bool keep_constant)
    : zero_(zero),
      keep_constant_(keep_constant),
      saturation_length_(convert_to_sample_count(0.5, rate, 2 * min_run_length, 1024)),
      max_varying_length_(convert_to_sample_count(5, rate, min_varying_length, 1 << 20)) {}

bool FaultDetector::is_overload(float sample) const {
  const float magnitude = std::abs(sample);
  if (magnitude >= 9e36F) return true;
  if (!(max_value_ > min_value_)) return false;
  const float ratio = magnitude / std::max(std::abs(min_value_), std::abs(max_value_));
  return (magnitude >= 1e9F && ratio > 1e5F) || (is_all_nines(magnitude) && ratio > 100);
}

void FaultDetector::classify_run(const float* block) {
  run_.is_classified = true;
  const Index begin = run_.range.begin;
  const Index required_length =
      std::clamp(4 * longest_run_, min_varying_length, max_varying_length_);
  if (keep_constant_ || begin - varying_since_ < required_length) return;

  std::array<float, window_length> window{};
  const Index count = begin - std::max(begin - window_length, fault_end_);
  for (Index k = 0, i = begin - count - position_; k < count; ++k, ++i)
    window[k] = i < 0 ? history_.end()[i] : block[i];
  const auto [is_jump, is_gradual, repeat_count] =
      classify_run_onset(std::span(window).first(count), run_.value);
  // A signal that decays below its quantisation step is silent, not stuck.
  if (!is_jump && 2 * repeat_count > window_length) return;

  const bool is_dropout = is_jump && run_.value == zero_;
  const bool may_be_signal =
      !is_dropout && (is_extreme(run_.value) || (!is_jump && (is_gradual || repeat_count > 2)));
  run_.fault_length =
      std::max(may_be_signal ? saturation_length_ : min_run_length, 4 * longest_signal_run_);
  // Masking from the run's start adds latency, so only do it after a jump, which mimics an event.
  run_.mask_begin = !is_jump                               ? begin + run_.fault_length - 1
                    : is_dropout || is_extreme(run_.value) ? begin
                                                           : begin + 1;
}

Index FaultDetector::extend_run(std::span<float> block, Index begin_index,
                                std::vector<Fault>& faults) {
  const Index end = find_different_sample(block, begin_index, run_.value);
  if (end == begin_index) return end;
  if (!run_.is_classified) classify_run(block.data());
  const Index unreported_begin = run_.is_fault() ? run_.range.end : run_.range.begin;
  run_.range.end = position_ + end;
  if (!run_.is_fault()) return end;
  std::fill(block.data() + (run_.mask_begin - position_), block.data() + end, missing);
  run_.mask_begin = run_.range.end;
  faults.push_back({run_.value == zero_ ? Fault::Type::zero_filled : Fault::Type::stuck,
                    {unreported_begin, run_.range.end}});
  return end;
}

void FaultDetector::end_run() {
  if (const Index length = run_.range.size(); length >= min_run_length) {
    longest_run_ = std::max(longest_run_, length);
    (run_.is_fault() ? fault_end_ : varying_since_) = run_.range.end;
    if (!run_.is_fault() && run_.range.begin > 0)
      longest_signal_run_ = std::max(longest_signal_run_, length);
  }
  run_ = {};
}

bool FaultDetector::mask_faults(std::span<float> samples, std::vector<Fault>& faults) {
  const std::size_t old_fault_count = faults.size();
  const Index size = std::ssize(samples);
  bool has_gap = false;
  Index scalar_end = 0;
  for (Index i = extend_run(samples, 0, faults); i < size;) {
    end_run();
    if (i >= scalar_end) {
      // A run that extends into the next group of 8 starts within the last group that was skipped.
      const Index skip_end = skip_varying_samples(samples, i, min_value_, max_value_);
      i = std::max(i, skip_end - 8);
      scalar_end = skip_end + 8;
    }
    const float sample = samples[i];
    const Range range{position_ + i, position_ + i + 1};
    if (std::isnan(sample)) {
      has_gap = true;
      i = find_next_gap(samples, i).end;
    } else if ((sample < min_value_ || sample > max_value_) && is_overload(sample)) {
      samples[i++] = missing;
      faults.push_back({Fault::Type::overload, range});
    } else {
      min_value_ = std::min(min_value_, sample);
      max_value_ = std::max(max_value_, sample);
      run_ = {sample, range};
      ++i;
      if (i < size && samples[i] == sample) i = extend_run(samples, i, faults);
    }
  }
  if (!run_.is_classified && (run_.value == zero_ || is_extreme(run_.value)))
    classify_run(samples.data());

  const Index kept_count = std::min(size, std::ssize(history_));
  std::shift_left(history_.begin(), history_.end(), kept_count);
  std::ranges::copy(samples.last(kept_count), history_.end() - kept_count);
  position_ += size;
  return has_gap || faults.size() > old_fault_count;
}

Index FaultDetector::get_undecided_count() const {
  return std::max<Index>(0, position_ - run_.mask_begin);
}

}  // namespace avrflow
