// The SLIST seismology format: a header line, then one trace with several samples per line.
#include "nodes/formats/io/line_reader.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

class SlistReader : public BlockReader {
 public:
  explicit SlistReader(InputPtr input) : lines_(std::move(input)) {
    // TIMESERIES NAME, 600 samples, 100 sps, START, SLIST, TYPE, UNIT
    std::vector<std::string_view> fields;
    split_cells(lines_.read_line().value_or(""), ',', fields);
    fields.resize(7);
    consume_word(fields[0]);
    const auto declared_sample_count = parse_integer(consume_word(fields[1]));
    const auto rate = parse_double(consume_word(fields[2]));
    if (fields[4] != "SLIST" || declared_sample_count.value_or(-1) < 0 ||
        !is_valid_rate(rate.value_or(0)))
      fail(lines_.get_location(),
           "expected an SLIST header with a sample count and a rate; for a table with a title "
           "line, specify {}",
           Setting{"format", "csv"});
    channels_.push_back(
        {convert_to_utf8(fields[0]), convert_to_utf8(fields[6]), rate, declared_sample_count});
    if (const auto start = parse_timestamp(fields[3])) start_time_ = {start->seconds, false, true};
  }

  bool is_live() const override { return lines_.get_input().is_live(); }

 private:
  bool decode_next_block(std::span<const int> channel_indices) override {
    auto line = lines_.read_line();
    if (!line && sample_count_ != channels_[0].sample_count && !lines_.get_input().is_interrupted())
      fail(lines_.get_location(), "the header declares {} samples, but the file contains {}",
           channels_[0].sample_count.value_or(0), sample_count_);
    if (!line) return false;
    const SignalSpan out =
        block_.reset_range(static_cast<int>(channel_indices.size()), {0, std::ssize(*line)});
    Index count = 0;
    for (std::string_view token; !(token = consume_word(*line)).empty(); ++count) {
      const auto sample = parse_double(token);
      if (!sample)
        fail(lines_.get_location(count + 1),
             "{} is not a number; a file may contain only one trace", quote_for_message(token));
      fill_signal(out.slice_frames({count, count + 1}),
                  convert_non_finite_to_missing(static_cast<float>(*sample)));
    }
    block_.truncate_frames(count);
    sample_count_ += count;
    return true;
  }

  LineReader lines_;
  Index sample_count_ = 0;
};

}  // namespace

ReaderPtr open_slist(InputPtr input) { return std::make_unique<SlistReader>(std::move(input)); }

}  // namespace avrflow
