// The European Data Format: EDF, EDF+ with or without gaps, and BDF, whose samples have 24 bits.
#pragma once

#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {

struct EdfSignal {
  std::string name;
  std::string unit;
  Scale scale;
  Index samples_per_record = 0;  ///< Per data record.
  Index offset = 0;              ///< In bytes, from the start of a data record.
};

/// Parses the header, then reads the data records sequentially.
class EdfFile {
 public:
  explicit EdfFile(InputPtr input) : input_(std::move(input)) {
    const std::string header(input_->read_bytes(256, "the header"));
    if (header[0] != '0' && header[0] != '\xFF')
      fail(get_location(), "not an EDF or BDF file: expected '0' or 0xFF as the first byte");
    type.byte_count = header[0] == '0' ? 2 : 3;
    has_gaps = header.substr(193, 4) == "DF+D";
    start_time = parse_start_time(header.substr(168, 8), header.substr(176, 8));
    const Index declared_record_count =
        parse_integer_field(header.substr(236, 8), "number of data records", -1);
    duration = parse_real_field(header.substr(244, 8), "duration of a data record");
    const Index count = parse_integer_field(header.substr(252, 4), "number of signals", 1);
    read_signals(count);
    if (has_gaps && annotation_signals.empty())
      fail(get_location(),
           "corrupt: the file is discontinuous (EDF+D), but has no annotation signal with the "
           "record onsets");
    data_offset_ = input_->get_position();
    if (declared_record_count > 0) record_count = declared_record_count;
    if (const auto size = input_->size()) count_records(*size - data_offset_);
  }

  SourceLocation get_location() const { return input_->get_location(); }
  bool is_live() const { return input_->is_live(); }

  /// The next data record, valid until the next call.
  std::optional<std::string_view> read_next_record() {
    if (is_live() ? input_->peek_bytes(1).empty() &&
                        (read_record_count_ >= record_count.value_or(0) || input_->is_interrupted())
                  : read_record_count_ == record_count)
      return std::nullopt;
    if (std::ssize(input_->peek_bytes(record_bytes_)) < record_bytes_ && input_->is_interrupted())
      return std::nullopt;
    ++read_record_count_;
    return input_->read_bytes(record_bytes_, "a data record");
  }

  /// Reads the data record at index `record` of a regular file.
  std::string read_record_at(Index record) {
    std::string bytes(record_bytes_, '\0');
    input_->read_bytes_at(data_offset_ + record * record_bytes_, bytes.data(), record_bytes_,
                          "a data record");
    return bytes;
  }

  std::string_view get_signal_bytes(const EdfSignal& signal, std::string_view record) const {
    return record.substr(signal.offset, signal.samples_per_record * type.byte_count);
  }

  /// Returns the start time of `record` in seconds, from its first annotation.
  double parse_onset(std::string_view record) const {
    const std::string_view text = get_signal_bytes(annotation_signals[0], record);
    return parse_seconds(text.substr(0, text.find_first_of("\x14\x15")));
  }

  /// Returns the onset of the first data record, or 0 if its annotations do not start with a time.
  double find_first_onset() {
    const std::string record = read_record_at(0);
    const std::string_view text = get_signal_bytes(annotation_signals[0], record);
    const double first = parse_double(text.substr(0, text.find_first_of("\x14\x15"))).value_or(0);
    return std::abs(first) < 1e12 ? first : 0;
  }

  double parse_seconds(std::string_view text) const {
    const auto number = parse_double(text);
    if (!number || !(std::abs(*number) < 1e12))
      fail(get_location(), "corrupt: {} in data record {} is not a valid time",
           quote_for_message(text), read_record_count_);
    return *number;
  }

  /// BioSemi's channel of trigger codes, or null.
  const EdfSignal* find_status_signal() const {
    const auto status = std::ranges::find(signals, "Status", &EdfSignal::name);
    return type.byte_count == 3 && status != signals.end() ? &*status : nullptr;
  }

  SampleType type{'s', 2};
  bool has_gaps = false;
  std::optional<double> start_time;  ///< Integer Unix time; the origin of onsets.
  double duration = 0;               ///< Of a data record, in seconds.
  std::optional<Index> record_count;
  std::vector<EdfSignal> signals;
  std::vector<EdfSignal> annotation_signals;  ///< The signals that hold annotations.

 private:
  /// From dd.mm.yy and hh.mm.ss. Years run from 1985.
  static std::optional<double> parse_start_time(const std::string& date, std::string time) {
    std::ranges::replace(time, '.', ':');
    const std::string year = date.substr(6);
    return TimestampParser("day_first")
        .parse_seconds(time, date.substr(0, 6) + (year < "85" ? "20" : "19") + year);
  }

  static std::string_view trim_field(std::string_view text) {
    return trim_whitespace(text.substr(0, text.find('\0')));
  }

  double parse_real_field(std::string_view text, std::string_view field_name) const {
    const auto number = parse_double(trim_field(text), text.find(',') == npos ? '.' : ',');
    if (!number || !std::isfinite(*number))
      fail(get_location(), "corrupt: {} is not a valid {}", quote_for_message(trim_field(text)),
           field_name);
    return *number;
  }

  Index parse_integer_field(std::string_view text, std::string_view field_name,
                            double min_value) const {
    const double number = parse_real_field(text, field_name);
    if (number < min_value || number > 1e8 || number != std::rint(number))
      fail(get_location(), "corrupt: {} is not a valid {}; expected an integer from {} to 1e8",
           quote_for_message(trim_field(text)), field_name, min_value);
    return static_cast<Index>(number);
  }

  /// The header is field-major: one field for all signals, then the next field.
  void read_signals(Index count) {
    const std::string_view fields = input_->read_bytes(256 * count, "the header");
    for (Index s = 0; s < count; ++s) {
      const auto get_field = [&](Index field_offset, Index size) {
        return fields.substr(field_offset * count + s * size, size);
      };
      EdfSignal signal{convert_to_utf8(trim_field(get_field(0, 16)), "ISO-8859-1"),
                       convert_to_utf8(trim_field(get_field(96, 8)), "ISO-8859-1")};
      signal.samples_per_record =
          parse_integer_field(get_field(216, 8), "number of samples in a data record", 0);
      signal.offset = record_bytes_;
      record_bytes_ += signal.samples_per_record * type.byte_count;
      if (is_one_of(signal.name, {"EDF Annotations", "BDF Annotations"})) {
        annotation_signals.push_back(signal);
      } else if (signal.samples_per_record > 0) {
        const double physical_min = parse_real_field(get_field(104, 8), "physical minimum");
        const double digital_min = parse_real_field(get_field(120, 8), "digital minimum");
        const double step =
            (parse_real_field(get_field(112, 8), "physical maximum") - physical_min) /
            (parse_real_field(get_field(128, 8), "digital maximum") - digital_min);
        if (std::isnormal(step))
          signal.scale = {digital_min - physical_min / step, step};
        else
          emit_warning(
              fmt::format("{}signal {} has an empty physical or digital range, so its samples are "
                          "read unscaled",
                          get_location().format_prefix(), quote_for_message(signal.name)));
        if (signal.name.empty()) signal.name = std::to_string(signals.size());
        signals.push_back(signal);
      }
    }
    if (record_bytes_ == 0) fail(get_location(), "corrupt: the data records have 0 samples");
    if (record_bytes_ / type.byte_count > limits::max_record_samples)
      fail(get_location(), "a data record has {} samples, and the limit is {}",
           record_bytes_ / type.byte_count, limits::max_record_samples);
  }

  /// An interrupted recorder leaves a record count of -1, or one that is too low.
  void count_records(Index bytes) {
    const Index available_count = bytes / record_bytes_;
    if (available_count < record_count.value_or(0))
      fail(get_location(), "truncated: the header declares {} data records, but the file has {}",
           *record_count, available_count);
    if (bytes % record_bytes_ != 0 && record_count != available_count)
      input_->throw_truncated_error("a data record");
    if (record_count && available_count > *record_count)
      emit_warning(
          fmt::format("{}the header declares {} data records, but the file has {}; all are read",
                      get_location().format_prefix(), *record_count, available_count));
    record_count = available_count;
  }

  InputPtr input_;
  Index data_offset_ = 0;
  Index record_bytes_ = 0;
  Index read_record_count_ = 0;
};

}  // namespace avrflow
