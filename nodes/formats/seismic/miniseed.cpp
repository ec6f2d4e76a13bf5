// miniSEED: records of several channels in any order, which are aligned by their times.
#include <map>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/binary/offset.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/seismic/seed_track.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {

namespace {

/// On a live stream, a channel that is this many seconds behind another has a gap.
constexpr double max_lag_seconds = 600;

class MiniseedReader : public SignalReader {
 public:
  explicit MiniseedReader(InputPtr input)
      : input_(std::move(input)), location_(input_->get_location()), parser_(location_) {
    discover_tracks();
    if (tracks_.empty()) fail(location_, "the input has no miniSEED record with samples");
    origin_ = tracks_[0].find_start_time();
    for (const SeedTrack& track : tracks_) origin_ = std::min(origin_, track.find_start_time());
    start_time_ = {static_cast<double>(origin_) / 1e6, false, true};
    std::map<double, Index> ends_by_rate;
    bool has_one_station = true;
    for (SeedTrack& track : tracks_) {
      place_records(track);
      ends_by_rate[track.header.rate] = std::max(ends_by_rate[track.header.rate], track.get_end());
      has_one_station &= track.header.station == tracks_[0].header.station;
    }
    // Short names let a model of one station find its channels at another.
    for (const SeedTrack& track : tracks_)
      channels_.push_back(
          {convert_to_utf8((has_one_station ? "" : track.header.station + ".") +
                           track.header.channel),
           "counts", track.header.rate,
           has_ended_ ? std::optional(ends_by_rate[track.header.rate]) : std::nullopt});
  }

  bool is_live() const override { return input_->is_live(); }

  bool wait_for_data(std::chrono::milliseconds timeout) override {
    while (!selected_.empty() && !has_ended_ && get_complete_end() <= position_) {
      if (!wait_for_record(timeout)) return false;
      read_next_record();
    }
    return true;
  }

  double find_offset(int channel) override {
    const std::vector<double> samples = tracks_[channel].peek_first_record(*input_, parser_);
    return estimate_offset([&](Index i) {
      return i < std::ssize(samples) ? std::optional(samples[i]) : std::nullopt;
    });
  }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    if (is_in_gap()) return fill_gap(out);
    if (selected_.empty()) selected_.assign(channel_indices.begin(), channel_indices.end());
    while (!has_ended_ && get_complete_end() <= position_) read_next_record();
    const Index end = std::max(get_complete_end(), position_);
    Index next_sample = end;
    for (const int c : selected_)
      next_sample = std::min(next_sample, tracks_[c].find_next_sample(position_));
    if (next_sample - position_ > limits::max_gap_samples)
      fail(location_, "the time jumps by {} samples, and the limit is {}", next_sample - position_,
           limits::max_gap_samples);
    start_gap(next_sample - position_);
    position_ = next_sample;
    if (is_in_gap()) return fill_gap(out);
    const Index count = std::min(out.range.size(), end - position_);
    // A channel that is selected twice can be read only once.
    for (int c = 0; c < out.channels; ++c)
      if (const auto first = std::ranges::find(selected_, selected_[c]) - selected_.begin();
          first < c)
        std::ranges::copy(out[static_cast<int>(first)].first(count), out[c].begin());
      else
        tracks_[selected_[c]].read_samples(*input_, parser_, channels_[selected_[c]].offset,
                                           position_, out[c].first(count));
    position_ += count;
    return count;
  }

 private:
  bool wait_for_record(std::chrono::milliseconds timeout) {
    return !input_->get_buffered_bytes().empty() || input_->wait_for_data(timeout);
  }

  /// A pipe may hold a whole file, one channel after another. So its channels are known only at its
  /// end, or once it proves to be live: it has been idle, and each channel has recurred.
  void discover_tracks() {
    constexpr std::chrono::milliseconds poll_time{20};
    constexpr int min_idle_count = 25;
    for (int idle_count = 0; !has_ended_;)
      if (wait_for_record(poll_time))
        read_next_record();
      else if (++idle_count >= min_idle_count && !tracks_.empty() &&
               std::ranges::min(record_counts_) >= 2)
        return;
  }

  void read_next_record() {
    const std::string_view record = parser_.read_record(*input_);
    has_ended_ = record.empty();
    if (has_ended_) return;
    const SeedParser::Header header = parser_.parse_header(record);
    if (header.rate == 0) return;
    const std::string name = header.station + "." + header.channel;
    if (!track_indices_.contains(name) && !channels_.empty())
      return emit_warning(fmt::format("{}: the channel {} starts after the others, and is not read",
                                      location_.file, quote_for_message(name)));
    const auto [entry, is_new] = track_indices_.try_emplace(name, static_cast<int>(tracks_.size()));
    if (is_new) {
      check_channel_count(std::ssize(tracks_) + 1, location_);
      tracks_.emplace_back(header).header.rate =
          is_valid_rate(header.rate) ? round_to_fewest_digits(header.rate, 1e-7) : NAN;
      record_counts_.push_back(0);
    }
    SeedTrack& track = tracks_[entry->second];
    if (!(std::abs(header.rate / track.header.rate - 1) < 1e-4))
      fail(location_,
           "the sample rate of {} is {} Hz, which is invalid or differs from that of its first "
           "record",
           quote_for_message(name), header.rate);
    ++record_counts_[entry->second];
    track.add_record(
        header, record,
        input_->size() ? std::optional(input_->get_position() - std::ssize(record)) : std::nullopt);
    if (!channels_.empty())
      std::ranges::count(selected_, entry->second) > 0 ? place_records(track)
                                                       : track.discard_records();
    else if (!input_->size() && input_->get_position() > limits::max_loaded_bytes)
      fail(location_,
           "the stream exceeds the limit of {} bytes before its channels are known; read it from a "
           "file",
           limits::max_loaded_bytes);
  }

  void place_records(SeedTrack& track) {
    if (track.place_records(origin_))
      emit_warning(fmt::format(
          "{}: records of the channel {} overlap in time, and the earlier ones are used",
          location_.file, quote_for_message(track.header.channel)));
  }

  /// No later record can add a sample before this one.
  Index get_complete_end() const {
    const int first = selected_.empty() ? 0 : selected_[0];
    if (channels_[first].sample_count) return *channels_[first].sample_count;
    Index min_end = tracks_[first].get_end();
    Index max_end = min_end;
    for (const int c : selected_) {
      min_end = std::min(min_end, tracks_[c].get_end());
      max_end = std::max(max_end, tracks_[c].get_end());
    }
    return has_ended_
               ? max_end
               : std::max<Index>(
                     min_end, max_end - std::llround(max_lag_seconds * tracks_[first].header.rate));
  }

  InputPtr input_;
  SourceLocation location_;
  SeedParser parser_;
  std::vector<SeedTrack> tracks_;
  std::vector<Index> record_counts_;
  std::map<std::string, int> track_indices_;
  std::vector<int> selected_;
  Index origin_ = 0;  ///< The time of sample 0, in microseconds.
  Index position_ = 0;
  bool has_ended_ = false;
};

}  // namespace

ReaderPtr open_miniseed(InputPtr input) {
  return std::make_unique<MiniseedReader>(std::move(input));
}

}  // namespace avrflow
