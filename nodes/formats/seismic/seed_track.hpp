// The records of one miniSEED channel, placed on the recording's sample axis.
#pragma once

#include <deque>
#include "nodes/formats/seismic/seed_parser.hpp"

namespace avrflow {

class SeedTrack {
 public:
  explicit SeedTrack(SeedParser::Header first_header) : header(std::move(first_header)) {}

  SeedParser::Header header;  ///< Of its first record.

  /// A pipe's record is copied. A file's is read again later, from `file_offset`.
  void add_record(const SeedParser::Header& record_header, std::string_view record,
                  std::optional<Index> file_offset);
  Index find_start_time() const {
    return std::ranges::min_element(runs_, {}, &Run::start_time)->start_time;
  }
  /// Sorts and places the records that are new. `origin` is the time of sample 0. Returns whether
  /// any overlap.
  bool place_records(Index origin);
  void discard_records() {
    runs_.clear();
    placed_count_ = 0;
  }

  Index get_end() const { return end_; }
  /// The first sample at or after `position` that it may have.
  Index find_next_sample(Index position) const;
  /// Reads from `position` on. Of overlapping records the earlier counts.
  void read_samples(const InputFile& input, SeedParser& parser, double offset, Index position,
                    std::span<float> out);
  std::vector<double> peek_first_record(const InputFile& input, SeedParser& parser);

 private:
  /// Records that follow each other both in the file and in time.
  struct Run {
    Index start_time;
    double end_time;
    Index sample_count;
    Index record_size;
    Range file_bytes;
    std::string piped_record;
    Index position = 0;  ///< Of the next record.
  };

  bool is_contiguous(double end_time, Index start_time) const {
    return std::abs(static_cast<double>(start_time) - end_time) * header.rate <= 0.5e6;
  }
  std::string_view load_records(const InputFile& input, Index max_byte_count);
  void decode_next_records(const InputFile& input, SeedParser& parser, double offset);

  std::deque<Run> runs_;
  std::size_t placed_count_ = 0;
  Index end_ = 0;
  double end_time_ = -HUGE_VAL;
  std::string bytes_;
  std::vector<float> samples_;
  Range decoded_range_;
};

}  // namespace avrflow
