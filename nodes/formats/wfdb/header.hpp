// The text file that describes a PhysioNet (WFDB) record.
#pragma once

#include <string>
#include <vector>

#include "nodes/contract/timeline.hpp"

namespace avrflow {

struct WfdbSignal {
  std::string file;  ///< Includes the header's directory; empty if there are no samples.
  int format = 0;
  Index samples_per_frame = 1;
  Index skew = 0;    ///< The delay of its samples in the file, in frames.
  Index offset = 0;  ///< The bytes before the first sample; in FLAC, the samples.
  double gain = 200;
  double baseline = 0;
  Index initial_value = 0;
  Index checksum = 0;
  std::string unit = "mV";
  std::string name;
};

struct WfdbSegment {
  std::string header_path;  ///< Empty for a gap.
  Index frame_count = 0;
};

struct WfdbHeader {
  std::string path;
  double rate = 250;  ///< Frames per second.
  std::optional<Index> frame_count;
  std::optional<StartTime> start_time;
  std::vector<WfdbSignal> signals;
  std::vector<WfdbSegment> segments;
};

WfdbHeader read_wfdb_header(const std::string& path);

/// Returns the signals of a record; for a multi-segment record, those of the first segment.
std::vector<WfdbSignal> read_wfdb_layout(const WfdbHeader& header);

/// Returns the header path of the WFDB record `path`, given as .hea, .dat, .mat or no extension.
std::optional<std::string> find_wfdb_header(const std::string& path, std::string_view format);

/// The headers and signal files of the WFDB record at `path`; none for a file of another format.
std::vector<std::string> list_referenced_files(const std::string& path, const std::string& format);

}  // namespace avrflow
