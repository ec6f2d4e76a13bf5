// Reads the signals of an EDF or BDF file.
#include "nodes/formats/edf/edf_file.hpp"
#include "nodes/formats/labels/label_list.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {

namespace {

class EdfReader : public BlockReader {
 public:
  explicit EdfReader(InputPtr input) : file_(std::move(input)) {
    if (file_.signals.empty())
      fail(file_.get_location(), "the file has annotations but no signal; give it as {}",
           Setting{"labels"});
    check_channel_count(std::ssize(file_.signals), file_.get_location());
    for (const EdfSignal& signal : file_.signals) {
      const double rate = static_cast<double>(signal.samples_per_record) / file_.duration;
      if (!is_valid_rate(rate))
        fail(file_.get_location(),
             "corrupt: data record duration {} s gives an invalid sample rate", file_.duration);
      channels_.push_back({signal.name, signal.unit, round_to_fewest_digits(rate, 1e-14)});
      channels_.back().is_trigger = &signal == file_.find_status_signal();
    }
    const Index record_count = is_live() ? 0 : file_.record_count.value_or(0);
    // The first data record may start a fraction of a second after the header's start time.
    if (file_.start_time)
      start_time_ = {*file_.start_time + (record_count > 0 && !file_.annotation_signals.empty()
                                              ? file_.find_first_onset()
                                              : 0)};
    if (is_live()) return;
    const double last_onset = file_.has_gaps && record_count > 0
                                  ? file_.parse_onset(file_.read_record_at(record_count - 1)) -
                                        file_.parse_onset(file_.read_record_at(0))
                                  : 0;
    for (std::size_t c = 0; c < channels_.size(); ++c) {
      const Index samples_per_record = file_.signals[c].samples_per_record;
      channels_[c].sample_count =
          std::max(record_count * samples_per_record,
                   record_count > 0 ? compute_sample_index(last_onset, c) + samples_per_record : 0);
    }
  }

  bool is_live() const override { return file_.is_live(); }

  double find_offset(int channel) override {
    const Scale scale = file_.signals[channel].scale;
    // A stored integer has up to 24 bits, so with |zero| > 2^24 float32 would round it.
    return std::abs(scale.zero) > max_exact_float_integer ? scale.convert_to_physical(0) : 0;
  }

 private:
  Index compute_sample_index(double seconds, std::size_t channel) const {
    return LabelList::round_to_sample(seconds * channels_[channel].rate.value_or(0),
                                      file_.get_location());
  }

  bool decode_next_block(std::span<const int> channel_indices) override {
    const auto record = file_.read_next_record();
    if (!record) return false;
    const int first_channel = channel_indices.empty() ? 0 : channel_indices[0];
    const Index samples_per_record = file_.signals[first_channel].samples_per_record;
    Index gap_length = 0;
    if (file_.has_gaps) {
      const double onset = file_.parse_onset(*record);
      if (position_ == 0) first_onset_ = onset;
      gap_length = compute_sample_index(onset - first_onset_, first_channel) - position_;
      // A rounded onset may put a data record one sample early.
      if (gap_length < -1)
        fail(file_.get_location(), "corrupt: the data record at {} s overlaps the previous record",
             onset);
      if (gap_length > limits::max_gap_samples)
        fail(file_.get_location(), "the time jumps by {} samples, and the limit is {}", gap_length,
             limits::max_gap_samples);
      gap_length = std::max<Index>(gap_length, 0);
    }
    start_gap(gap_length);
    position_ += gap_length + samples_per_record;
    const SignalSpan out =
        block_.reset_range(static_cast<int>(channel_indices.size()), {0, samples_per_record});
    for (int c = 0; c < out.channels; ++c) {
      const EdfSignal& signal = file_.signals[channel_indices[c]];
      decode_samples(file_.type, signal.scale.subtract_offset(channels_[channel_indices[c]].offset),
                     record->data() + signal.offset, file_.type.byte_count, out[c]);
    }
    return true;
  }

  EdfFile file_;
  double first_onset_ = 0;
  Index position_ = 0;
};

}  // namespace

ReaderPtr open_edf(InputPtr input) { return std::make_unique<EdfReader>(std::move(input)); }

}  // namespace avrflow
