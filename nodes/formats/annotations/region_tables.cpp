// Writes Audacity label tracks and Raven selection tables.
#include "nodes/formats/annotations/region_encoder.hpp"
#include "nodes/formats/table/row_buffer.hpp"

namespace avrflow {

namespace {

class AudacityEncoder : public RegionEncoder {
 public:
  AudacityEncoder(OutputFile& file, const WriteOptions& options)
      : RegionEncoder(options, "an Audacity label track"), file_(file) {}

 private:
  void write_region(const Event& event, std::string_view class_text) override {
    for (const Index sample : {event.sample, event.get_end()}) {
      TimeFormatter(clock).append_time(row_, sample, event.offset);
      row_ += '\t';
    }
    (row_ += class_text).write_line(file_);
  }

  OutputFile& file_;
  RowBuffer row_;
};

class RavenEncoder : public RegionEncoder {
 public:
  RavenEncoder(OutputFile& file, const WriteOptions& options)
      : RegionEncoder(options, "a Raven selection table"), file_(file) {
    file_.write_bytes(
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq "
        "(Hz)\tAnnotation\tScore\n");
  }

 private:
  void write_region(const Event& event, std::string_view class_text) override {
    row_.append_number(++row_count_);
    row_ += "\tSpectrogram 1\t1";
    for (const Index sample : {event.sample, event.get_end()})
      TimeFormatter(clock).append_time(row_ += '\t', sample, event.offset);
    // Readers that check column types need a decimal point.
    (row_ += "\t0.0\t").append_number(*clock.rate / 2, std::chars_format::fixed, 3);
    (((row_ += '\t') += class_text) += '\t').append_number(event.score);
    row_.write_line(file_);
  }

  OutputFile& file_;
  Index row_count_ = 0;
  RowBuffer row_;
};

}  // namespace

EncoderPtr create_audacity_encoder(OutputFile& file, const WriteOptions& options) {
  return std::make_unique<AudacityEncoder>(file, options);
}

EncoderPtr create_raven_encoder(OutputFile& file, const WriteOptions& options) {
  return std::make_unique<RavenEncoder>(file, options);
}

}  // namespace avrflow
