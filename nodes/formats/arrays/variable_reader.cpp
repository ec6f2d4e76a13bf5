// Finds the signal in a file of named arrays, with its rate, names, units and times, and reads it.
#include "nodes/contract/limits.hpp"
#include "nodes/formats/arrays/variables.hpp"
#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/row_timer.hpp"

namespace avrflow {

namespace {

constexpr Index block_bytes = 1 << 18;
constexpr Index peek_length = 4096;

bool is_nwb_series(const VariableFile& file, const Variable& variable) {
  return variable.get_name() == "data" &&
         (file.find_variable(variable.get_parent() + "/starting_time") ||
          file.find_variable(variable.get_parent() + "/timestamps"));
}

/// Leaves out times, labels, indices and short parameter lists, as long as another array remains.
std::vector<const Variable*> list_signal_candidates(const VariableFile& file) {
  std::vector<const Variable*> candidates;
  Index max_length = 0;
  for (const Variable& variable : file.variables) {
    if (!variable.open_source || variable.count_values() < 2 ||
        variable.get_storage_shape().size() > 2)
      continue;
    candidates.push_back(&variable);
    max_length = std::max(max_length, variable.get_max_length());
  }
  const auto remove_unless_all = [&](auto is_unlikely) {
    std::vector<const Variable*> rest;
    std::ranges::copy_if(candidates, std::back_inserter(rest), [&](const Variable* v) {
      return candidates.size() == 1 || !is_unlikely(*v);
    });
    if (!rest.empty()) candidates = rest;
  };
  remove_unless_all([&](const Variable& v) { return !is_nwb_series(file, v); });
  remove_unless_all(has_time_name);
  remove_unless_all(has_label_name);
  remove_unless_all([&](const Variable& v) {
    return 16 * v.get_max_length() <= max_length &&
           (v.count_values() <= 16 ||
            (v.count_values() < 1e6 && std::ranges::is_sorted(file.read_numbers(v))));
  });
  return candidates;
}

class VariableReader : public SignalReader {
 public:
  VariableReader(const VariableFile& file, const Variable& variable, bool uses_times)
      : location_(file.location), type_(variable.type) {
    const std::vector<Index> shape = variable.get_storage_shape();
    if (shape.size() > 2)
      fail(location_, "{} has {} dimensions; expected samples, or samples and channels",
           variable.path, shape.size());
    const bool is_series = is_nwb_series(file, variable);
    // Time is the longer dimension, or the first of an NWB series.
    is_planar_ = !is_series && shape[0] > 0 &&
                 std::pair(shape[1], variable.is_column_major) > std::pair(shape[0], false);
    length_ = shape[is_planar_];
    check_channel_count(shape[!is_planar_], location_);
    source_ = variable.open_source();
    const VariableContext context(file, variable);
    start_time_ = context.find_start_time();
    std::optional<double> rate = find_rate(context);
    if (const auto delay = is_series ? context.find_number({"startingtime"}) : std::nullopt)
      delay_start(*delay);
    if (uses_times) rate = attach_times(context, rate, is_series);
    channels_ = create_numbered_channels(shape[!is_planar_], rate,
                                         clock_.gap_axis ? std::nullopt : std::optional(length_));
    if (channels_.size() == 1)
      channels_[0].name =
          is_series ? Variable{variable.get_parent()}.get_name() : variable.get_name();
    describe_channels(file, context);
  }

  bool has_timestamps() const override { return clock_.gap_axis.has_value(); }

  Index read_frames(std::span<const int> channel_indices, SignalSpan out) override {
    if (!is_in_gap() && position_ == length_) return 0;
    if (!is_in_gap() && position_ >= frames_.end) load_block(channel_indices);
    const Index count =
        is_in_gap() ? 0 : find_gap(std::min(frames_.end, position_ + out.range.size())) - position_;
    if (count == 0) return fill_gap(out);
    for (int c = 0; c < std::ssize(channel_indices); ++c) {
      const int channel = channel_indices[c];
      decode_samples(type_, scales_[channel].subtract_offset(channels_[channel].offset),
                     get_address(channel, position_),
                     (is_planar_ ? 1 : block_channels_.size()) * type_.byte_count,
                     out[c].first(count));
    }
    position_ += count;
    return count;
  }

  double find_offset(int channel) override {
    return type_.fits_float() && scales_[channel].zero == 0 ? 0
                                                            : SignalReader::find_offset(channel);
  }

  std::optional<double> peek_sample(int channel, Index sample) override {
    if (!values_ && length_ > 0) load_frames({0, std::ssize(channels_)});
    if (!frames_.contains(sample)) return std::nullopt;
    return scales_[channel].convert_to_physical(load_sample(type_, get_address(channel, sample)));
  }

 private:
  std::optional<double> find_rate(const VariableContext& context) const {
    auto rate =
        context.find_number({"fs", "fshz", "sr", "srate", "sfreq", "fsample", "rate", "ratehz",
                             "samplerate", "sampleratehz", "samplingrate", "samplingratehz",
                             "samplefrequency", "samplingfrequency", "samplingfreq"});
    if (const auto interval =
            context.find_number({"dt", "sampleinterval", "samplinginterval", "samplingperiod"});
        interval && !rate)
      rate = 1 / *interval;
    if (rate && !is_valid_rate(*rate))
      fail(location_, "the file states the invalid sample rate {}", *rate);
    // The rate may have been rounded to float32.
    return rate && *rate == static_cast<float>(*rate) && *rate != std::rint(*rate)
               ? round_to_fewest_digits(*rate, 6e-8)
               : rate;
  }

  void delay_start(double seconds) {
    const bool has_own_date = seconds >= min_unix_time;
    if (!start_time_ || has_own_date) start_time_ = {0, false, has_own_date};
    start_time_->seconds += seconds;
  }

  /// Follows a vector of sample times, if it agrees with `rate`. Returns the rate.
  std::optional<double> attach_times(const VariableContext& context, std::optional<double> rate,
                                     bool is_series) {
    const Variable* const times = context.find_nearest(time_names, [&](const Variable& v) {
      return v.open_source && v.get_storage_shape() == std::vector<Index>{length_, 1};
    });
    if (!times || length_ < 2) return rate;
    time_source_ = times->open_source();
    time_type_ = times->type;
    load_times({0, std::min(length_, peek_length)});
    const auto interval = estimate_sampling_interval(times_);
    if (!interval) return rate;
    auto unit = infer_time_unit(times->get_name());
    if (!unit) unit = infer_epoch_unit(times_[0]);
    if (!unit && (is_series || rate || (interval->step < 1 && !times->is_integer))) unit = 1;
    const double measured_rate = unit ? 1 / (interval->step * *unit) : 0;
    if (!is_valid_rate(measured_rate) || (rate && std::abs(measured_rate / *rate - 1) > 0.02))
      return rate;
    if (std::isfinite(times_[0])) delay_start(times_[0] * *unit);
    clock_.rate = rate.value_or(
        round_to_fewest_digits(measured_rate, std::clamp(interval->relative_error, 1e-9, 2e-3)));
    // Late in a long recording, float32 times are too coarse to show gaps.
    if (time_type_.kind != 'f' || time_type_.byte_count == 8)
      clock_.gap_axis = clock_.time_axis = {.unit = unit, .interval = interval};
    return clock_.rate;
  }

  void describe_channels(const VariableFile& file, const VariableContext& context) {
    const auto count = std::ssize(channels_);
    const auto names = context.find_texts({"channels", "channelnames", "chnames", "channellabels",
                                           "columns", "names", "label", "labels", "leads"},
                                          count);
    auto units = context.find_texts({"unit", "units"}, count);
    if (units.empty()) units = context.find_texts({"unit", "units"}, 1);
    const Variable* const gain_list =
        context.find_nearest({"channelconversion"}, [&](const Variable& v) {
          return v.open_source && v.count_values() == static_cast<double>(count);
        });
    const std::vector<double> gains =
        gain_list ? file.read_numbers(*gain_list) : std::vector(count, 1.0);
    const auto conversion = context.find_number({"conversion"});
    const double offset = conversion ? context.find_number({"offset"}).value_or(0) : 0;
    for (Index c = 0; c < count; ++c) {
      if (!names.empty() && !names[c].empty()) channels_[c].name = names[c];
      if (!units.empty()) channels_[c].unit = units[c % units.size()];
      const double step = conversion.value_or(1) * gains[c];
      if (!std::isnormal(step) || !std::isfinite(offset))
        fail(location_, "the conversion factor {} or the offset {} is invalid", step, offset);
      scales_.push_back({-offset / step, step});
    }
  }

  const char* get_address(int channel, Index frame) const {
    const Index c = channel - block_channels_.begin;
    const Index i = frame - frames_.begin;
    return values_ + (is_planar_ ? c * frames_.size() + i : i * block_channels_.size() + c) *
                         type_.byte_count;
  }

  void load_block(std::span<const int> channel_indices) {
    const bool is_subset = is_planar_ && !channel_indices.empty();
    load_frames(
        is_subset ? Range{std::ranges::min(channel_indices), std::ranges::max(channel_indices) + 1}
                  : Range{0, std::ssize(channels_)});
  }

  /// Reads whole chunks, unless those of all channels would exceed the limit.
  void load_frames(Range channels) {
    const Index frame_bytes = channels.size() * type_.byte_count;
    const Index chunk_length =
        std::min(source_->chunk_shape.at(is_planar_), limits::max_loaded_bytes / frame_bytes);
    const Index length = std::max(block_bytes / frame_bytes, is_planar_ ? peek_length / 4 : 1);
    frames_ = {position_, std::min(length_, position_ + (length + chunk_length - 1) / chunk_length *
                                                            chunk_length)};
    block_channels_ = channels;
    values_ = is_planar_ ? source_->read_values(channels, frames_)
                         : source_->read_values(frames_, channels);
  }

  void load_times(Range frames) {
    const char* const bytes = time_source_->read_values(frames, {0, 1});
    time_frames_ = frames;
    times_.resize(frames.size());
    for (Index i = 0; i < frames.size(); ++i)
      times_[i] = load_sample(time_type_, bytes + i * time_type_.byte_count);
  }

  /// Returns the first frame before `end` that follows a gap, and starts that gap; or else `end`.
  Index find_gap(Index end) {
    if (!clock_.gap_axis) return end;
    if (!timer_) timer_.emplace(clock_, timeline_.get());
    while (timed_count_ < end) {
      if (timed_count_ == time_frames_.end)
        load_times({timed_count_,
                    std::min(length_, timed_count_ + std::max(block_bytes / 8,
                                                              time_source_->chunk_shape[0]))});
      const double time = times_[timed_count_++ - time_frames_.begin];
      if (timer_->advance_if_regular({time, time})) continue;
      start_gap(timer_->advance_row({time, time}, location_));
      if (is_in_gap()) return timed_count_ - 1;
    }
    return end;
  }

  SourceLocation location_;
  SampleType type_;
  bool is_planar_ = false;
  Index length_ = 0;
  Index position_ = 0;
  std::vector<Scale> scales_;
  std::unique_ptr<ArraySource> source_;
  // The block that is loaded.
  const char* values_ = nullptr;
  Range frames_;
  Range block_channels_;

  TableClock clock_;
  std::optional<RowTimer> timer_;
  std::unique_ptr<ArraySource> time_source_;
  SampleType time_type_;
  std::vector<double> times_;
  Range time_frames_;
  Index timed_count_ = 0;
};

}  // namespace

ReaderPtr open_variable(const VariableFile& file, const ReadOptions& options) {
  const auto candidates =
      options.variable.empty() ? list_signal_candidates(file) : std::vector<const Variable*>();
  return std::make_unique<VariableReader>(
      file, file.select_variable(options.variable, candidates, {"data"}, "variable"),
      options.time_column != "none");
}

}  // namespace avrflow
