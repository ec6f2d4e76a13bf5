// Parses the records of miniSEED 2 with libmseed.
#pragma once

#include <vector>
#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/io/input_file.hpp"

struct MSRecord_s;

namespace avrflow {

class SeedParser {
 public:
  struct Header {
    std::string station;  ///< NETWORK.STATION.LOCATION
    std::string channel;
    double rate;       ///< 0 for a record without a signal, such as a log.
    Index start_time;  ///< Unix time in microseconds.
    Index sample_count;
  };

  explicit SeedParser(SourceLocation file);

  /// Consumes the next record, and returns its bytes; empty at the end of the input.
  std::string_view read_record(InputFile& input) const;
  Header parse_header(std::string_view record);
  /// Returns the samples, which are valid until the next call, and sets their `type`.
  std::string_view decode_record(std::string_view record, SampleType& type);

 private:
  void parse_record(std::string_view record, bool decodes_samples);

  SourceLocation file_;
  std::shared_ptr<MSRecord_s*> record_;
};

}  // namespace avrflow
