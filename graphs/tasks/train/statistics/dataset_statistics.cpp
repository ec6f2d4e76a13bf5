#include "graphs/tasks/train/statistics/dataset_statistics.hpp"

#include <map>

namespace avrflow {

namespace {

using Recordings = std::span<const RecordingStatistics* const>;
using ChannelStatistics = RecordingStatistics::ChannelStatistics;

struct Spread {
  double low = 0;  ///< The 10th percentile.
  double median = 0;
  double high = 0;  ///< The 90th percentile.
};

/// Over the recordings in which `channel` varies.
Spread compute_spread(Recordings recordings, int channel, const auto& get_value) {
  std::vector<double> values;
  for (const RecordingStatistics* const recording : recordings)
    if (recording->channels[channel].slope.deviation > 0)
      values.push_back(get_value(recording->channels[channel]));
  if (values.empty()) return {};
  std::ranges::sort(values);
  const std::size_t margin = values.size() / 10;
  return {values[margin], values[values.size() / 2], values[values.size() - 1 - margin]};
}

void summarise_amplitudes(Recordings recordings, DatasetStatistics& statistics) {
  constexpr double max_scale_ratio = 3;
  bool has_consistent_scale = true;
  statistics.has_consistent_level = true;
  for (int c = 0; c < statistics.channel_count; ++c) {
    const auto summarise_amplitude = [&](Amplitude ChannelStatistics::*amplitude) {
      const auto spread = [&](double Amplitude::*field) {
        return compute_spread(recordings, c, [&](const ChannelStatistics& channel) {
          return channel.*amplitude.*field;
        });
      };
      const Spread mean = spread(&Amplitude::mean);
      const Spread deviation = spread(&Amplitude::deviation);
      const Spread scale = spread(&Amplitude::robust_scale);
      has_consistent_scale &=
          scale.low > 1e-25 && scale.high < std::min(max_scale_ratio * scale.low, 1e25);
      // float32 cannot resolve a signal on a much larger offset.
      statistics.has_consistent_level &= mean.high - mean.low < 2 * deviation.median &&
                                         std::abs(mean.median) < 1e5 * deviation.median;
      return Amplitude{mean.median, deviation.median, scale.median};
    };
    statistics.levels.push_back(summarise_amplitude(&ChannelStatistics::level));
    statistics.slopes.push_back(summarise_amplitude(&ChannelStatistics::slope));
    statistics.roughness = std::max(
        statistics.roughness, compute_spread(recordings, c, [](const ChannelStatistics& channel) {
                                return channel.slope.deviation / channel.level.deviation;
                              }).median);
  }
  statistics.has_consistent_level &= has_consistent_scale;
  if (!has_consistent_scale) statistics.levels = statistics.slopes = {};
}

bool are_mostly_steady(std::span<const double> distances) {
  std::size_t steady_count = 0;
  for (std::size_t i = 1; i < distances.size(); ++i)
    steady_count += std::abs(distances[i] / distances[i - 1] - 1) < 0.15;
  return 2 * steady_count > distances.size();
}

std::optional<int> find_reference_channel(Recordings recordings, int channel_count) {
  std::optional<int> best_channel;
  double best_consistency = 0.7;
  for (int c = 0; c < channel_count; ++c) {
    std::vector<EventShape> shapes;
    for (const RecordingStatistics* const recording : recordings)
      shapes.push_back(recording->channels[c].shape);
    if (compute_consistency(shapes) <= best_consistency) continue;
    best_consistency = compute_consistency(shapes);
    best_channel = c;
  }
  return best_channel;
}

}  // namespace

double DatasetStatistics::get_label_distance_quantile(double fraction) const {
  if (label_distances.empty())
    return sample_count > 0 ? sample_count / static_cast<double>(recording_count) : INFINITY;
  return label_distances[static_cast<std::size_t>(fraction *
                                                  static_cast<double>(label_distances.size() - 1))];
}

DatasetStatistics summarise_recordings(Recordings recordings, std::optional<double> rate,
                                       bool by_class) {
  DatasetStatistics statistics{.rate = rate,
                               .channel_count = static_cast<int>(recordings[0]->channels.size()),
                               .recording_count = std::ssize(recordings)};
  Index constant_baseline_label_count = 0;
  double constant_sample_count = 0;
  for (const RecordingStatistics* const recording : recordings) {
    const double rate_ratio = rate ? *rate / *recording->rate : 1;
    statistics.sample_count += rate_ratio * static_cast<double>(recording->sample_count);
    statistics.label_count += std::ssize(recording->labels);
    statistics.class_statistics.add_statistics(recording->class_statistics, rate_ratio);
    constant_baseline_label_count += recording->constant_baseline_label_count;
    constant_sample_count += rate_ratio * recording->constant_sample_count;
    std::map<int, Index> last_sample_by_class;
    for (const Event& label : recording->labels) {
      Index& previous =
          last_sample_by_class.try_emplace(by_class ? label.label : 0, label.sample).first->second;
      if (label.sample > previous)
        statistics.label_distances.push_back(rate_ratio *
                                             static_cast<double>(label.sample - previous));
      previous = label.sample;
      statistics.labelled_sample_count += rate_ratio * static_cast<double>(label.length);
    }
  }
  statistics.is_periodic = are_mostly_steady(statistics.label_distances);
  std::ranges::sort(statistics.label_distances);
  statistics.is_constant_between_events =
      2 * constant_baseline_label_count > statistics.label_count;
  statistics.is_mostly_constant =
      statistics.is_constant_between_events && 3 * constant_sample_count > statistics.sample_count;
  statistics.reference_channel_index = find_reference_channel(recordings, statistics.channel_count);
  summarise_amplitudes(recordings, statistics);
  return statistics;
}

}  // namespace avrflow
