// Command output: stdout, or a file that is written atomically.
#pragma once

#include "nodes/formats/io/overwrite_guard.hpp"
#include "nodes/formats/writer.hpp"

namespace avrflow::cli {

void print_text(std::string_view text, const std::string& path = "-", const OutputKind& kind = {});

/// Throws if `path` is a regular file with an extension that is not in `extensions`.
void check_extension(const std::string& path, const std::vector<std::string>& extensions);

/// Output options for a signal, event or record stream.
struct StreamOutput {
  Path output{"-"};
  std::string format_name;
  bool json = false;
  bool absolute_time = false;

  Params params();
  Param get_absolute_time_param();
  std::string get_format() const;
  /// Sets the format and the optional columns in `options`, then opens the writer.
  std::unique_ptr<Writer> open_stream_writer(std::size_t recording_count,
                                             WriteOptions options = {}) const;
};

/// After Ctrl-C the output is incomplete, so it is committed as `path` + ".partial".
void commit_writer(Writer& writer, const std::string& path);

/// Output options for a summary, as text or JSON.
struct SummaryOutput {
  OutputKind kind;
  Path output{"-"};
  bool json = false;

  Params params();
  /// Throws if `output` is not writable. Call it before the job, to fail early.
  void check_writable() const;
  void write_summary(const Value& summary, const std::string& text) const;
};

}  // namespace avrflow::cli
