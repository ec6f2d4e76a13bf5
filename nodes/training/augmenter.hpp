// Applies the random changes of the augment node to consecutive segments of one recording.
#pragma once

#include "nodes/contract/stream.hpp"
#include "nodes/training/augment_settings.hpp"
#include "nodes/training/distortion.hpp"
#include "nodes/training/negatives.hpp"
#include "nodes/training/noise_bank.hpp"

namespace avrflow {

class Augmenter {
 public:
  /// `noise_bank` is null if `settings` needs none. Both must outlive the augmenter. `run_offset`
  /// shifts which parts of the recording are split into pieces.
  Augmenter(const AugmentSettings& settings, const NoiseBank* noise_bank, int channel_count,
            Index segment_length, Index run_offset, Random random);

  /// Changes the signal and the labels of the next segment, and appends to its ignored ranges.
  void augment_segment(Block& segment);
  /// Whether that segment is replaced by noise without events.
  bool is_background(Index segment_index) const;

 private:
  struct ChannelState {
    SpectralTilt tilt;
    float centre = missing;  ///< The fixed point of the gain variation.
    float previous_deviation = INFINITY;
    float background_mean = 0;
    float last_background_sample = missing;
  };

  void cut_events(Block& segment);
  void distort_channel(std::span<float> samples, int channel);
  void add_noise(std::span<float> samples, float deviation, Random random) const;
  void amplify_part(Block& segment) const;
  void mark_background_edges(Block& segment) const;
  void sample_strong_segment(SignalView signal);
  void replace_with_background(Block& segment);
  void split_into_pieces(Block& segment) const;
  void insert_gap_before(Block& segment, Index end) const;
  void add_transient(Block& segment, Range range, bool is_rising, Random random) const;
  /// An artificial discontinuity may resemble an event, so it is excluded from the loss.
  void ignore_discontinuity(Block& segment, Index frame) const;

  const AugmentSettings& settings_;
  const NoiseBank* noise_bank_;
  Index segment_length_;
  Index run_offset_;
  Random random_;
  ChannelMixer mixer_;
  EventScaler event_scaler_;
  NegativeGenerator negatives_;
  std::vector<float> noise_;
  std::vector<ChannelState> channels_;
  Index segment_index_ = 0;
  Signal strong_segment_;
  double variance_sum_ = 0;
};

}  // namespace avrflow
