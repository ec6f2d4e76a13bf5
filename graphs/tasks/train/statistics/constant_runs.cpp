#include "graphs/tasks/train/statistics/constant_runs.hpp"

#include "nodes/formats/recording/fault_detector.hpp"

namespace avrflow {

void ConstantRuns::add_samples(SignalView signal) {
  runs_.resize(signal.channels);
  const auto old_count = std::ssize(run_ends_);
  for (int c = 0; c < signal.channels; ++c)
    for (Index i = signal.range.begin; i < signal.range.end; ++i) {
      Run& run = runs_[c];
      const float sample = *signal.at(c, i);
      if (sample != run.value && run.length >= FaultDetector::min_run_length)
        run_ends_.push_back(i - 1);
      run = {sample, sample == run.value ? run.length + 1 : 1};
      if (run.length >= FaultDetector::min_run_length) sample_count_ += 1.0 / signal.channels;
    }
  std::sort(run_ends_.begin() + old_count, run_ends_.end());
}

bool ConstantRuns::has_run_ending_in(Range samples) const {
  const auto end = std::ranges::lower_bound(run_ends_, samples.begin);
  return end != run_ends_.end() && *end < samples.end;
}

Index ConstantRuns::count_preceded_labels(std::span<const Event> labels) const {
  Index preceded_count = 0;
  for (Index previous = -1; const Event& label : labels) {
    preceded_count += has_run_ending_in({previous + 1, label.sample + 1});
    previous = label.sample;
  }
  return preceded_count;
}

}  // namespace avrflow
