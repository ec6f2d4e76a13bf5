// Writing PhysioNet (WFDB) records.
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/encoders.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

/// How one channel becomes integers: round(sample * gain) + baseline.
struct Quantiser {
  double min_sample = HUGE_VAL;
  double max_sample = -HUGE_VAL;
  double min_step = HUGE_VAL;
  double previous_sample = missing;
  double log_step_sum = 0;  ///< Sum of log2 of the non-zero sample differences.
  Index step_count = 0;
  double gain = 1;
  double baseline = 0;
  bool is_exact = true;  ///< Every sample * gain is an integer.
  int initial_value = 0;
  std::uint16_t checksum = 0;

  void update_statistics(double sample) {
    if (!std::isfinite(sample)) return;
    min_sample = std::min(min_sample, sample);
    max_sample = std::max(max_sample, sample);
    if (const double step = std::abs(sample - previous_sample); step > 0) {
      min_step = std::min(min_step, step);
      log_step_sum += std::ilogb(step);
      ++step_count;
    }
    previous_sample = sample;
  }

  /// Estimates the gain of the original ADC, at which quantisation would be lossless.
  void estimate_adc_gain() {
    if (min_sample > max_sample) min_sample = max_sample = 0;
    if (min_sample == max_sample)
      gain = min_sample == std::rint(min_sample) ? 1 : 1 / std::abs(min_sample);
    if (min_sample == max_sample) return;
    const double level_count = std::rint((max_sample - min_sample) / min_step);
    gain = parse_double(fmt::format("{:.6}", level_count / (max_sample - min_sample))).value_or(1);
  }

  void check_exactness(double sample) {
    is_exact &= !(std::abs(std::remainder(sample * gain, 1)) > 0.01);
  }

  double get_max_magnitude() const {
    return std::max({std::abs(min_sample), std::abs(max_sample), 1e-30});
  }

  /// Returns the gain that maps the samples to +/-`max_value`, with a baseline that fits 32 bits.
  double fit_gain(double max_value) const {
    const double max_gain = std::min((2 * max_value - 2) / std::max(max_sample - min_sample, 1e-30),
                                     0x1p30 / get_max_magnitude());
    return is_exact && gain <= max_gain ? gain : max_gain;
  }

  /// Whether the geometric mean sample difference is under 2 quantisation steps at that gain.
  bool is_too_coarse(double max_value) const {
    if (step_count == 0 || (is_exact && fit_gain(max_value) == gain)) return false;
    return fit_gain(max_value) * std::exp2(log_step_sum / static_cast<double>(step_count)) < 2;
  }

  void finalize_scale(double max_value) {
    gain = fit_gain(max_value);
    if (get_max_magnitude() * gain > max_value)
      baseline = -std::rint((min_sample + max_sample) / 2 * gain);
  }
};

class WfdbEncoder : public Encoder {
 public:
  WfdbEncoder(OutputFile& header, const std::string& path, int format)
      : header_(header),
        name_(parse_record_name(header, path)),
        signal_file_(remove_extension(path) + ".dat", {"signal"}),
        format_(format) {}

  void begin_recording(const StreamType& type, const std::string& /*record*/) override {
    if (!type.clock.rate)
      fail<UsageError>("a WFDB record needs a sample rate: give {}", Setting{"rate"});
    type_ = type;
    channels_.resize(type.width());
  }

  void write_block(const Input& block) override {
    for (int c = 0; c < block.signal.channels; ++c)
      for (const float sample : block.signal[c])
        channels_[c].update_statistics(sample + type_.get_offset(c));
    spool_.append_bytes(get_sample_bytes(interleave_samples(block.signal, frames_)));
    frame_count_ += block.signal.range.size();
  }

  /// The gain is known only at the end.
  void publish_partial(OutputFile& /*file*/) override {}

  void finish_file(const std::string& suffix) override {
    for (Quantiser& channel : channels_) channel.estimate_adc_gain();
    replay_samples([](Quantiser& channel, double sample) { channel.check_exactness(sample); });
    select_sample_format();
    for (Quantiser& channel : channels_) channel.finalize_scale(get_max_value());
    write_samples();
    header_.write_bytes(fmt::format("{} {} {} {}\n", name_, channels_.size(),
                                    type_.clock.get_frame_rate().value_or(0), frame_count_));
    for (std::size_t c = 0; c < channels_.size(); ++c) {
      const Quantiser& channel = channels_[c];
      header_.write_bytes(fmt::format(
          "{}.dat{} {} {}({})/NU {} 0 {} {} 0 {}\n", name_, suffix, format_, channel.gain,
          std::llrint(channel.baseline), format_ == 212 ? 12 : format_, channel.initial_value,
          static_cast<std::int16_t>(channel.checksum), replace_control_characters(type_.names[c])));
    }
    // Write both files completely before committing either.
    header_.check_target(suffix);
    header_.flush_buffer();
    signal_file_.commit_output(suffix);
  }

 private:
  static std::string parse_record_name(const OutputFile& header, const std::string& path) {
    if (header.is_direct() || get_extension(path) != "hea")
      throw UsageError("a WFDB record is two files: the output path must be the header, NAME.hea");
    std::string name = remove_extension(path.substr(path.find_last_of('/') + 1));
    const auto is_allowed = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
    if (name.empty() || !std::ranges::all_of(name, is_allowed))
      fail<UsageError>(SourceLocation{path},
                       "invalid WFDB record name {}: expected one word of letters, digits, _ and -",
                       quote_for_message(name));
    return name;
  }

  int get_max_value() const { return format_ == 32 ? 0x7fffffff : format_ == 16 ? 32767 : 2047; }

  void select_sample_format() {
    const auto find_lossy_channel = [&] {
      return std::ranges::find_if(channels_, [&](const Quantiser& channel) {
        return channel.is_too_coarse(get_max_value());
      });
    };
    const bool is_automatic = format_ == 0;
    if (is_automatic) format_ = 16;
    if (is_automatic && find_lossy_channel() != channels_.end()) format_ = 32;
    const auto lossy_channel = find_lossy_channel();
    if (lossy_channel == channels_.end()) return;
    const std::string message = fmt::format(
        "channel {} ranges from {:g} to {:g}, so WFDB format {} quantises it in steps of {:.3g}, "
        "too coarse for its sample differences",
        type_.names[lossy_channel - channels_.begin()], lossy_channel->min_sample,
        lossy_channel->max_sample, format_, 1 / lossy_channel->fit_gain(get_max_value()));
    if (is_automatic) fail("{}; write CSV or NPY", message);
    emit_warning(
        fmt::format("{}; omit {} to select a finer format automatically", message, Setting{"to"}));
  }

  template <class Take>
  void replay_samples(Take callback) {
    spool_.replay_samples(std::ssize(channels_), [&](std::span<const float> samples) {
      for (auto sample = samples.begin(); sample != samples.end();)
        for (int c = 0; c < std::ssize(channels_); ++c)
          callback(channels_[c], *sample++ + type_.get_offset(c));
    });
  }

  void write_samples() {
    Index count = 0;
    unsigned pending_sample = 0;  // Format 212 packs samples in pairs.
    replay_samples([&](Quantiser& channel, double sample) {
      const int value = std::isfinite(sample)
                            ? static_cast<int>(std::rint(sample * channel.gain) + channel.baseline)
                            : -get_max_value() - 1;
      if (count < std::ssize(channels_)) channel.initial_value = value;
      channel.checksum += static_cast<unsigned>(value);
      if (format_ != 212)
        signal_file_.write_bytes(encode_little_endian(value, format_ / 8));
      else if (count % 2 == 0)
        pending_sample = value & 0xfff;
      else
        signal_file_.write_bytes(
            encode_little_endian(pending_sample | (value & 0xf00) << 4 | (value & 0xff) << 16, 3));
      ++count;
    });
    if (format_ == 212 && count % 2 == 1)
      signal_file_.write_bytes(encode_little_endian(pending_sample, 2));
  }

  OutputFile& header_;
  std::string name_;
  OutputFile signal_file_;
  int format_;
  StreamType type_;
  std::vector<Quantiser> channels_;
  SpoolFile spool_;
  std::vector<float> frames_;
  Index frame_count_ = 0;
};

}  // namespace

EncoderPtr create_wfdb_encoder(OutputFile& file, const std::string& path, int format) {
  return std::make_unique<WfdbEncoder>(file, path, format);
}

}  // namespace avrflow
