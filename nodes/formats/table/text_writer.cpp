// Writes CSV and JSON Lines.
#include <nlohmann/json.hpp>
#include <utility>

#include "nodes/formats/encoders.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_list.hpp"
#include "nodes/formats/table/row_buffer.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

std::string encode_json_string(std::string_view text) {
  return nlohmann::json(convert_to_utf8(text)).dump();
}

/// Returns `sample` + `offset`, without the spurious digits of float32 rounding.
double add_offset(float sample, double offset) {
  const double sum = offset + parse_double(fmt::format("{}", sample)).value_or(sample);
  return parse_double(fmt::format("{:.15}", sum)).value_or(sum);
}

void check_start_time(const Clock& clock, const std::string& record) {
  const StartTime start =
      clock.timeline ? clock.timeline->get_start_time().value_or(StartTime{}) : StartTime{};
  if (!clock.rate || !start.has_date())
    fail<UsageError>("{} requires the sample rate and start date of {}; specify {} or {}",
                     Setting{"absolute_time"}, record, Setting{"rate"}, Setting{"start_time"});
  if (start.is_ambiguous)
    fail<UsageError>("the start date of {} has an ambiguous day and month order; specify {}",
                     record, Setting{"date_order"});
}

/// Writes one row per frame, event or record. CSV has a header; JSON Lines has keys in each row.
class RowEncoder : public Encoder {
 public:
  RowEncoder(OutputFile& file, char separator, bool is_json, const WriteOptions& options)
      : file_(file),
        separator_(separator),
        is_json_(is_json),
        options_(options),
        has_label_column_(options.has_ignored_ranges) {}

  void begin_recording(const StreamType& type, const std::string& record) override {
    write_ignored();
    std::vector<std::string> columns = type.names;
    classes_.clear();
    time_formatter_.reset();
    if (type.kind == Kind::events) {
      columns = {"sample", "time_s", "score"};
      has_end_column_ = type.has_intervals || options_.has_end_column;
      if (has_end_column_) columns.insert(columns.end(), {"end", "end_s"});
      if (type.width() > 1 || has_label_column_ ||
          (options_.is_label_output && type.names[0] != unnamed_class)) {
        columns.emplace_back("label");
        for (const std::string& name : type.names) classes_.push_back(encode_text(name));
      }
      has_label_column_ = !classes_.empty();
      if (type.clock.rate) time_formatter_.emplace(type.clock);
    }
    if (type.kind == Kind::records) prepare_records(type);
    value_column_count_ = columns.size();
    time_column_ = std::ranges::find(columns, "time_s") - columns.begin();
    type_ = type;
    if (options_.absolute_time) {
      check_start_time(type.clock, record);
      columns.emplace_back("timestamp");
    }
    record_ = options_.has_record_column && !type.has_samples() ? encode_text(record) : "";
    if (options_.has_record_column && !type.has_samples()) columns.emplace_back("record");
    if (!columns_.empty()) {
      if (columns != columns_)
        fail("{} has output columns {}; expected {}, as in the preceding recordings", record,
             join_names(columns), join_names(columns_));
      return;
    }
    columns_ = columns;
    for (const std::string& name : columns) {
      std::string prefix =
          column_prefixes_.empty() ? (is_json_ ? "{" : "") : std::string(1, separator_);
      if (column_prefixes_.empty() && !options_.output_name.empty())
        prefix += "\"output\":" + encode_json_string(options_.output_name) + ",";
      column_prefixes_.push_back(is_json_ ? prefix + encode_json_string(name) + ":" : prefix);
    }
    if (!is_json_) write_header(type);
  }

  void write_block(const Input& block) override {
    const SignalView signal = block.signal;
    for (Index i = signal.range.begin; signal.channels > 0 && i < signal.range.end; ++i) {
      for (int c = 0; c < signal.channels; ++c)
        if (const double offset = type_.get_offset(c); offset != 0)
          append_cell(c, add_offset(*signal.at(c, i), offset), "nan");
        else
          append_cell(c, *signal.at(c, i), "nan");
      end_row(i);
    }
    for (const Event& event : block.events)
      write_event(event, has_label_column_ ? classes_.at(event.label) : std::string_view());
    if (options_.has_ignored_ranges) add_ranges(ignored_, block.ignored);
    for (std::size_t position = 0;
         value_column_count_ > 0 && position + value_column_count_ <= block.records.size();
         position += value_column_count_) {
      for (std::size_t c = 0; c < value_column_count_; ++c)
        append_field(c, block.records[position + c]);
      // A record's time_s may be finer than its sample.
      if (time_column_ < value_column_count_ && options_.absolute_time)
        end_row_at_time(block.records[position + time_column_]);
      else
        end_row(static_cast<Index>(block.records[position]));
    }
  }

  void finish_file(const std::string& /*suffix*/) override { write_ignored(); }

 private:
  enum class FieldType { float64, float32, label };

  std::string_view get_null_text() const { return is_json_ ? "null" : ""; }
  std::string encode_text(std::string_view name) const {
    return is_json_ ? encode_json_string(name) : format_csv_cell(name);
  }

  void prepare_records(const StreamType& type) {
    field_types_.assign(type.names.size(), FieldType::float64);
    for (const int field : type.float32_fields) field_types_[field] = FieldType::float32;
    if (type.find_field("label") >= 0) field_types_[type.find_field("label")] = FieldType::label;
    for (const std::string& name : type.record_classes) classes_.push_back(encode_text(name));
    options_.absolute_time &= type.find_field("sample") >= 0;
  }

  void append_field(std::size_t column, double value) {
    if (field_types_[column] == FieldType::label && value >= 0 && value < std::ssize(classes_))
      (row_ += column_prefixes_[column]) += classes_[static_cast<std::size_t>(value)];
    else if (std::abs(value) < 0x1p53 && value == static_cast<double>(static_cast<Index>(value)))
      (row_ += column_prefixes_[column]).append_number(static_cast<Index>(value));
    else if (field_types_[column] == FieldType::float32)
      append_cell(column, static_cast<float>(value), get_null_text());
    else
      append_cell(column, value, get_null_text());
  }

  /// Appends two cells: a sample index and its time.
  void append_position(std::size_t column, Index sample, float offset) {
    (row_ += column_prefixes_[column]).append_number(sample);
    row_ += column_prefixes_[column + 1];
    if (time_formatter_)
      time_formatter_->append_time(row_, sample, offset);
    else
      row_ += get_null_text();
  }

  void write_event(const Event& event, std::string_view label) {
    append_position(0, event.sample, event.offset);
    append_cell(2, event.score, get_null_text());
    if (has_end_column_ && event.length > 0)
      append_position(3, event.get_end(), 0);
    else if (has_end_column_)
      for (const std::size_t column : {3, 4}) (row_ += column_prefixes_[column]) += get_null_text();
    if (has_label_column_) (row_ += column_prefixes_[value_column_count_ - 1]) += label;
    end_row(event.sample, event.offset);
  }

  /// Called after a recording's events, since an ignored range may span several blocks.
  void write_ignored() {
    for (const Range range : std::exchange(ignored_, {})) {
      write_event({range.begin}, encode_text("["));
      if (range.end < unbounded_end) write_event({range.end - 1}, encode_text("]"));
    }
  }

  void write_header(const StreamType& type) {
    if (const auto rate = type.clock.get_frame_rate(); rate && type.has_samples())
      row_ += fmt::format("# sample rate: {} Hz\n", *rate);
    for (std::size_t c = 0; c < columns_.size(); ++c)
      row_ += column_prefixes_[c] + (type.has_samples() ? format_channel_cell(columns_[c])
                                                        : format_csv_cell(columns_[c]));
    row_.write_line(file_);
  }

  template <class Number>
  void append_cell(std::size_t column, Number number, std::string_view non_finite_text) {
    row_ += column_prefixes_[column];
    if (std::isfinite(number))
      row_.append_number(number);
    else
      row_ += non_finite_text;
  }

  void end_row(Index sample, float offset = 0) {
    end_row_at_time(options_.absolute_time ? type_.clock.get_seconds(sample, offset) : 0);
  }

  void end_row_at_time(double seconds) {
    if (options_.absolute_time) {
      const StartTime& start = *type_.clock.timeline->get_start_time();
      const std::string_view quote = is_json_ ? "\"" : "";
      (row_ += column_prefixes_[value_column_count_]) += quote;
      (row_ += format_timestamp(start.seconds + seconds, start.is_utc)) += quote;
    }
    if (column_prefixes_.size() > value_column_count_ + options_.absolute_time)
      (row_ += column_prefixes_.back()) += record_;
    if (is_json_) row_ += '}';
    row_.write_line(file_);
  }

  OutputFile& file_;
  char separator_;
  bool is_json_;
  WriteOptions options_;
  StreamType type_;
  bool has_label_column_;
  bool has_end_column_ = false;
  std::vector<Range> ignored_;
  std::vector<std::string> columns_;
  std::size_t value_column_count_ = 0;  ///< Excludes the timestamp and record columns.
  std::size_t time_column_ = 0;
  std::vector<FieldType> field_types_;        ///< Of records.
  std::vector<std::string> column_prefixes_;  ///< The text before each column's value.
  std::vector<std::string> classes_;
  std::string record_;
  std::optional<TimeFormatter> time_formatter_;
  RowBuffer row_;
};

}  // namespace

EncoderPtr create_csv_encoder(OutputFile& file, char separator, const WriteOptions& options) {
  return std::make_unique<RowEncoder>(file, separator, false, options);
}

EncoderPtr create_json_lines_encoder(OutputFile& file, const WriteOptions& options) {
  return std::make_unique<RowEncoder>(file, ',', true, options);
}

}  // namespace avrflow
