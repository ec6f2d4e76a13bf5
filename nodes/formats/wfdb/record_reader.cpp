// A PhysioNet (WFDB) record, of one segment or many.
#include <map>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/binary/offset.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/wfdb/sample_reader.hpp"

namespace avrflow {
namespace {

/// Reads some signals of one segment, which all have the same number of samples in a frame.
class SegmentReader {
 public:
  /// An entry of -1 in `signals` marks a signal that is absent from this segment.
  SegmentReader(WfdbHeader header, const std::vector<int>& signals, Index samples_per_frame,
                std::vector<double> offsets)
      : header_(std::move(header)),
        samples_per_frame_(samples_per_frame),
        offsets_(std::move(offsets)),
        checksums_(signals.size()) {
    Index width = samples_per_frame * std::ssize(signals);
    for (int c = 0; c < std::ssize(signals); ++c) {
      if (signals[c] < 0 || header_.signals[signals[c]].file.empty()) {
        absent_channels_.push_back(c);
        continue;
      }
      const WfdbSignal& signal = header_.signals[signals[c]];
      if (signal.samples_per_frame != samples_per_frame)
        fail(SourceLocation{header_.path}, "signal {} has {} samples per frame; expected {}",
             signal.name, signal.samples_per_frame, samples_per_frame);
      const auto [entry, is_inserted] =
          passes_.try_emplace({signal.file, signal.skew}, header_, signals[c]);
      entry->second.mappings.push_back({c, signals[c]});
      if (is_inserted) width += entry->second.reader.get_frame_width();
    }
    if (width > 2 * limits::max_record_samples)
      fail(SourceLocation{header_.path}, "a frame has more samples than the limit of {}",
           limits::max_record_samples);
    frames_per_block_ = std::max<Index>(1, (1 << 14) / std::max<Index>(1, width));
    integers_.resize(frames_per_block_ * samples_per_frame);
  }

  /// Decodes the next frames into `block`, and returns false at the end.
  bool decode_next_block(Signal& block) {
    const Index length = header_.frame_count.value_or(0);
    const Index count = std::min(frames_per_block_, length - position_);
    if (count == 0) return false;
    const SignalSpan out =
        block.reset_range(static_cast<int>(checksums_.size()), {0, count * samples_per_frame_});
    for (const int c : absent_channels_) std::ranges::fill(out[c], missing);
    for (auto& [key, pass] : passes_) {
      const Index skew = std::min(key.second, length);
      for (Index skipped_count = 0; position_ == 0 && skipped_count < skew;
           skipped_count += frames_per_block_)
        decode_frames(pass, std::min(frames_per_block_, skew - skipped_count), out);
      const Index available_count = std::clamp<Index>(length - skew - position_, 0, count);
      decode_frames(pass, available_count, out);
      for (const ChannelMapping& mapping : pass.mappings)
        std::ranges::fill(out[mapping.channel].subspan(available_count * samples_per_frame_),
                          missing);
    }
    position_ += count;
    if (position_ == length) verify_checksums();
    return true;
  }

 private:
  struct ChannelMapping {
    int channel;
    int signal;
  };

  /// One sequential pass over a file, for all of its signals that have the same skew.
  struct FilePass {
    FilePass(const WfdbHeader& header, int signal) : reader(header, signal) {}
    WfdbSampleReader reader;
    std::vector<ChannelMapping> mappings;
  };

  void decode_frames(FilePass& pass, Index frame_count, SignalSpan out) {
    pass.reader.decode_frames(frame_count);
    const auto missing_value =
        pass.reader.get_missing_value().value_or(std::numeric_limits<std::int32_t>::min());
    const Index count = frame_count * samples_per_frame_;
    for (const auto [channel, index] : pass.mappings) {
      const std::int32_t* source = integers_.data();
      float* destination = out[channel].data();
      pass.reader.extract_signal(index, integers_.data());
      const WfdbSignal& signal = header_.signals[index];
      decode_samples({'s', 4},
                     Scale{signal.baseline, 1 / signal.gain}.subtract_offset(offsets_[channel]),
                     reinterpret_cast<const char*>(source), 4, out[channel].first(count));
      std::uint32_t sum = 0;
      for (Index i = 0; i < count; ++i) {
        destination[i] = source[i] == missing_value ? missing : destination[i];
        sum += source[i];
      }
      checksums_[channel] += sum;
    }
  }

  /// A mismatch is a warning, as in PhysioNet's tools: edited records often have stale checksums.
  void verify_checksums() const {
    for (const auto& [key, pass] : passes_)
      for (const auto [channel, index] : pass.mappings) {
        const WfdbSignal& signal = header_.signals[index];
        if (signal.checksum != 0 && ((signal.checksum ^ checksums_[channel]) & 0xffff) != 0)
          emit_warning(
              fmt::format("{}: may be corrupt: the samples of {} do not match the checksum in {}",
                          signal.file, signal.name, header_.path));
      }
  }

  WfdbHeader header_;
  Index samples_per_frame_;
  std::vector<double> offsets_;  ///< Subtracted from each channel.
  std::map<std::pair<std::string, Index>, FilePass> passes_;
  std::vector<int> absent_channels_;
  std::vector<std::uint32_t> checksums_;
  std::vector<std::int32_t> integers_;
  Index frames_per_block_ = 1;
  Index position_ = 0;
};

class WfdbReader : public BlockReader {
 public:
  explicit WfdbReader(const std::string& path)
      : header_(read_wfdb_header(path)), layout_(read_wfdb_layout(header_)) {
    check_channel_count(std::ssize(layout_), {path});
    if (header_.segments.empty())
      compute_length_from_files();
    else
      compute_length_from_segments();
    for (const WfdbSignal& signal : layout_)
      channels_.push_back({signal.name, signal.unit,
                           header_.rate * static_cast<double>(signal.samples_per_frame),
                           header_.frame_count.value_or(0) * signal.samples_per_frame});
    start_time_ = header_.start_time;
  }

  /// Decodes the first samples minus the header's initial value, which preserves their precision.
  double find_offset(int channel) override {
    const WfdbSignal& signal = layout_[channel];
    const double step_count = static_cast<double>(signal.initial_value) - signal.baseline;
    if (std::abs(step_count) <= max_exact_float_integer) return 0;
    WfdbReader probe_reader(header_.path);
    const double initial_value = probe_reader.channels_[channel].offset = step_count / signal.gain;
    Signal initial_samples(1, {0, 4096});
    const Index count = probe_reader.read_frames({&channel, 1}, initial_samples.get_span());
    return estimate_offset([&](Index i) {
      return i < count ? std::optional(initial_value + initial_samples.get_view()[0][i])
                       : std::nullopt;
    });
  }

 private:
  void compute_length_from_files() {
    std::optional<Index> common_length;
    for (int s = 0; s < std::ssize(layout_); ++s) {
      if (layout_[s].file.empty() || (s > 0 && layout_[s].file == layout_[s - 1].file)) continue;
      const Index frame_count = WfdbSampleReader(header_, s).get_frame_count();
      if (common_length && frame_count != *common_length)
        fail(SourceLocation{header_.path},
             "truncated: the signal files differ in length: {} and {} samples", *common_length,
             frame_count);
      common_length = frame_count;
    }
    if (!common_length) fail(SourceLocation{header_.path}, "the header lists no signal file");
    header_.frame_count = common_length;
  }

  void compute_length_from_segments() {
    Index total_length = 0;
    for (const WfdbSegment& segment : header_.segments) total_length += segment.frame_count;
    if (total_length != header_.frame_count.value_or(total_length) || total_length > Index{1} << 40)
      fail(SourceLocation{header_.path},
           "corrupt: the segments total {} samples, but the header declares {}", total_length,
           header_.frame_count.value_or(0));
    header_.frame_count = total_length;
  }

  /// Returns the index of `signal` in `segment`, or -1. A variable layout is matched by name.
  int find_signal_index(const WfdbHeader& segment, int signal) const {
    const auto& signals = segment.signals;
    if (header_.segments[0].frame_count > 0) {
      if (signals.size() != layout_.size())
        fail(SourceLocation{segment.path}, "the segment has {} signals, but the record has {}",
             signals.size(), layout_.size());
      return signal;
    }
    const std::string& name = layout_[signal].name;
    auto duplicate_count =
        std::ranges::count(std::span(layout_).first(signal), name, &WfdbSignal::name);
    for (int s = 0; s < std::ssize(signals); ++s)
      if (signals[s].name == name && duplicate_count-- == 0) return s;
    return -1;
  }

  bool decode_next_block(std::span<const int> channel_indices) override {
    if (segment_reader_ && segment_reader_->decode_next_block(block_)) return true;
    segment_reader_.reset();
    const Index samples_per_frame =
        layout_[channel_indices.empty() ? 0 : channel_indices[0]].samples_per_frame;
    std::vector<int> signals(channel_indices.begin(), channel_indices.end());
    std::vector<double> offsets;
    for (const int c : channel_indices) offsets.push_back(channels_[c].offset);
    if (header_.segments.empty() && next_segment_index_++ == 0) {
      segment_reader_.emplace(header_, signals, samples_per_frame, offsets);
      return true;
    }
    if (next_segment_index_ >= header_.segments.size()) return false;
    const WfdbSegment& segment = header_.segments[next_segment_index_++];
    if (segment.header_path.empty() || segment.frame_count == 0) {
      start_gap(segment.frame_count * samples_per_frame);
      return true;
    }
    WfdbHeader segment_header = read_wfdb_header(segment.header_path);
    if (!segment_header.segments.empty() || segment_header.rate != header_.rate ||
        segment_header.frame_count.value_or(segment.frame_count) < segment.frame_count)
      fail(SourceLocation{segment_header.path},
           "the segment does not match {}: expected a single-segment header with rate {} Hz and at "
           "least {} frames",
           header_.path, header_.rate, segment.frame_count);
    segment_header.frame_count = segment.frame_count;
    for (int& signal : signals) signal = find_signal_index(segment_header, signal);
    segment_reader_.emplace(std::move(segment_header), signals, samples_per_frame, offsets);
    return true;
  }

  WfdbHeader header_;
  std::vector<WfdbSignal> layout_;
  std::optional<SegmentReader> segment_reader_;
  std::size_t next_segment_index_ = 0;
};

}  // namespace

ReaderPtr open_wfdb(const std::string& header_path) {
  return std::make_unique<WfdbReader>(header_path);
}

}  // namespace avrflow
