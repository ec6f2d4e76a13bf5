#include "nodes/formats/seismic/seed_track.hpp"

namespace avrflow {

void SeedTrack::add_record(const SeedParser::Header& record_header, std::string_view record,
                           std::optional<Index> file_offset) {
  const Index size = std::ssize(record);
  const Index start_time = record_header.start_time;
  if (!file_offset || runs_.empty() || runs_.back().file_bytes.end != file_offset ||
      runs_.back().record_size != size || !is_contiguous(runs_.back().end_time, start_time))
    runs_.push_back({start_time,
                     0,
                     0,
                     size,
                     {file_offset.value_or(0), file_offset.value_or(0)},
                     std::string(file_offset ? "" : record)});
  Run& run = runs_.back();
  run.end_time = static_cast<double>(start_time) +
                 1e6 * static_cast<double>(record_header.sample_count) / header.rate;
  run.sample_count += record_header.sample_count;
  run.file_bytes.end += size;
}

bool SeedTrack::place_records(Index origin) {
  bool has_overlap = false;
  std::ranges::stable_sort(runs_.begin() + static_cast<Index>(placed_count_), runs_.end(), {},
                           &Run::start_time);
  for (; placed_count_ < runs_.size(); ++placed_count_) {
    Run& run = runs_[placed_count_];
    const double position =
        std::clamp(static_cast<double>(run.start_time - origin) * header.rate / 1e6, -1e18, 1e18);
    run.position = is_contiguous(end_time_, run.start_time) ? end_ : std::llround(position);
    has_overlap |= run.position < end_;
    if (run.position + run.sample_count <= end_) continue;
    end_ = run.position + run.sample_count;
    end_time_ = run.end_time;
  }
  return has_overlap;
}

Index SeedTrack::find_next_sample(Index position) const {
  if (position < decoded_range_.end) return std::max(position, decoded_range_.begin);
  return runs_.empty() ? std::numeric_limits<Index>::max() : std::max(position, runs_[0].position);
}

std::string_view SeedTrack::load_records(const InputFile& input, Index max_byte_count) {
  const Run& run = runs_[0];
  if (!run.piped_record.empty()) return run.piped_record;
  bytes_.resize(std::min(run.file_bytes.size(), std::max(max_byte_count, run.record_size) /
                                                    run.record_size * run.record_size));
  input.read_bytes_at(run.file_bytes.begin, bytes_.data(), std::ssize(bytes_), "a record");
  return bytes_;
}

void SeedTrack::decode_next_records(const InputFile& input, SeedParser& parser, double offset) {
  Run& run = runs_[0];
  samples_.clear();
  for (std::string_view records = load_records(input, 1 << 15); !records.empty();
       records.remove_prefix(run.record_size)) {
    SampleType type;
    const std::string_view values = parser.decode_record(records.substr(0, run.record_size), type);
    samples_.resize(samples_.size() + values.size() / type.byte_count);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the destination gives the size
    decode_samples(type, {offset}, values.data(), type.byte_count,
                   std::span(samples_).last(values.size() / type.byte_count));
    run.file_bytes.begin += run.record_size;
  }
  decoded_range_ = {run.position, run.position + std::ssize(samples_)};
  run.position = decoded_range_.end;
  if (!run.file_bytes.empty()) return;
  runs_.pop_front();
  --placed_count_;
}

void SeedTrack::read_samples(const InputFile& input, SeedParser& parser, double offset,
                             Index position, std::span<float> out) {
  while (!out.empty()) {
    Index count = std::min(find_next_sample(position) - position, std::ssize(out));
    if (count > 0) {
      std::fill_n(out.begin(), count, missing);
    } else if (decoded_range_.contains(position)) {
      count = std::min(decoded_range_.end - position, std::ssize(out));
      std::copy_n(samples_.begin() + (position - decoded_range_.begin), count, out.begin());
    } else {
      decode_next_records(input, parser, offset);
    }
    position += count;
    out = out.subspan(count);
  }
}

std::vector<double> SeedTrack::peek_first_record(const InputFile& input, SeedParser& parser) {
  SampleType type;
  const std::string_view values = parser.decode_record(load_records(input, 0), type);
  std::vector<double> samples;
  for (std::size_t i = 0; i < values.size(); i += type.byte_count)
    samples.push_back(load_sample(type, &values[i]));
  return samples;
}

}  // namespace avrflow
