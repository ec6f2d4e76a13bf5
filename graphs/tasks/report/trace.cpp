#include "graphs/tasks/report/trace.hpp"

namespace avrflow::page {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Extends [low, high] to include the finite `samples`.
void extend_bounds(std::span<const float> samples, float& low, float& high) {
  for (const float x : samples) {
    low = std::isfinite(x) ? std::min(low, x) : low;
    high = std::isfinite(x) ? std::max(high, x) : high;
  }
}

/// Returns "POSITION LOW HIGH DIGITS". Each sample is two base-64 digits: codes 0 to 4094 map
/// linearly from LOW to HIGH, and 4095 is a missing sample.
Value encode_tile(Index position, std::span<const float> samples) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr long max_code = 4094;
  float low = infinity;
  float high = -infinity;
  extend_bounds(samples, low, high);
  std::string text = fmt::format("{} {} {} ", position, low, high);
  const double scale = high > low ? max_code / (static_cast<double>(high) - low) : 0;
  for (const double x : samples) {
    const long code = std::isfinite(x) ? std::lround((x - low) * scale) : max_code + 1;
    text += {digits[code / 64], digits[code % 64]};
  }
  return Value::create_scalar(text);
}

/// `positions` has the tile indices; if it is null, they are consecutive from 0.
Value encode_tiles(std::span<const float> samples, const std::set<Index>* positions = nullptr) {
  Value tiles = Value::create_list();
  auto position = positions ? positions->begin() : std::set<Index>::const_iterator();
  while (!samples.empty()) {
    const std::size_t size = std::min<std::size_t>(Trace::tile_length, samples.size());
    tiles.items.push_back(
        encode_tile(positions ? *position++ : std::ssize(tiles.items), samples.first(size)));
    samples = samples.subspan(size);
  }
  return tiles;
}

}  // namespace

Trace::Trace(const StreamType& type, double samples_per_point)
    : step_(type.clock.step),
      bin_length_(std::max<Index>(
          static_cast<Index>(std::ceil(samples_per_point / step_.get_value())), 8)) {
  for (int c = 0; c < std::min(type.width(), max_channel_count); ++c)
    channels_.push_back({type.names[c]});
}

std::vector<Range> Trace::include_range(Range samples) {
  std::vector<Range> added;
  const Index end = step_.get_inverse().scale_index_ceil(samples.end);
  for (Index index = step_.get_inverse().scale_index_floor(samples.begin) / tile_length;
       index * tile_length < end; ++index)
    if (tile_indices_.insert(index).second)
      added.push_back({index * tile_length, (index + 1) * tile_length});
  return added;
}

void Trace::write_block(const Input& block) {
  const Range frames = block.signal.range;
  frame_count_ += frames.size();
  for (int c = 0; c < get_channel_count() && !frames.empty(); ++c) {
    Channel& channel = channels_[c];
    const auto get_slice = [&](Index index, Index size) {
      return block.signal.slice_frames(
          Range{index * size, (index + 1) * size}.clip_to_range(frames))[c];
    };
    channel.minima.resize((frames.end + bin_length_ - 1) / bin_length_, infinity);
    channel.maxima.resize(channel.minima.size(), -infinity);
    for (Index index = frames.begin / bin_length_; index * bin_length_ < frames.end; ++index)
      extend_bounds(get_slice(index, bin_length_), channel.minima[index], channel.maxima[index]);
    for (auto index = tile_indices_.lower_bound(frames.begin / tile_length);
         index != tile_indices_.end() && *index * tile_length < frames.end; ++index)
      std::ranges::copy(get_slice(*index, tile_length), std::back_inserter(channel.detail));
  }
}

Value Trace::build_summary() const {
  Value summaries = Value::create_list();
  for (const Channel& channel : channels_)
    summaries.items.push_back(
        Value::map({{"name", encode(channel.name)},
                    {"step", encode(step_.get_value())},
                    {"frames", encode(frame_count_)},
                    {"bin", encode(bin_length_)},
                    {"lows", encode_tiles(channel.minima)},
                    {"highs", encode_tiles(channel.maxima)},
                    {"detail", encode_tiles(channel.detail, &tile_indices_)}}));
  return summaries;
}

}  // namespace avrflow::page
