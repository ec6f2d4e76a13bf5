// Writing a stream of any kind, in any format that can hold it.
#pragma once

#include <memory>
#include <string>

#include "nodes/contract/node.hpp"

namespace avrflow {

struct WriteOptions {
  std::string format;               ///< Default: by extension; CSV for stdout.
  bool has_record_column = false;   ///< Several recordings will follow, so add a `record` column.
  bool has_ignored_ranges = false;  ///< The labels have ignored ranges, which a table keeps.
  bool is_label_output = false;  ///< The events are labels: keep their classes and ignored ranges.
  std::string recording_path;    ///< For a sidecar label file, the recording that it belongs to.
  bool is_result = false;        ///< The file is in a result directory, which controls overwriting.
  bool absolute_time = false;    ///< Add a `timestamp` column.
  std::string output_name;       ///< For JSON Lines that several outputs share.
  bool has_end_column = false;   ///< Labels that are read as points have ends, which a table keeps.
  bool includes_starts = false;  ///< See Writer::includes_starts.
};

class Writer {
 public:
  /// Also write each interval as soon as it starts, as an event of length 0.
  bool includes_starts = false;

  virtual ~Writer() = default;
  /// Starts a recording. Throws if the format cannot hold `type`, or a second recording.
  virtual void begin_recording(const StreamType& type, const std::string& record) = 0;
  /// Writes the next block: samples, events or records, according to the stream type. An interval
  /// is among the events of the block in which it ends.
  virtual void write_block(const Input& block) = 0;
  /// For a live stream: sends the data written so far to the pipe, or to FILE.partial.
  virtual void flush_output() = 0;
  /// Ends the stream, and throws if `commit_output` would, so several files can commit together.
  virtual void prepare_commit(const std::string& /*suffix*/) {}
  /// See OutputFile::commit_output.
  virtual void commit_output(const std::string& suffix = "") = 0;
};

/// Opens a file, or stdout for "-".
std::unique_ptr<Writer> open_writer(const std::string& path, const WriteOptions& options = {});

/// Throws if `path` cannot take a stream of `type`. Creates no file.
void check_writable(const std::string& path, const std::string& format, const StreamType& type);

}  // namespace avrflow
