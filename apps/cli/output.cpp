#include "apps/cli/output.hpp"

#include <filesystem>

#include "apps/cli/terminal.hpp"
#include "graphs/spec/json.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow::cli {
namespace {

template <class File>
void commit_complete_or_partial(File& file, const std::string& path) {
  file.commit_output(is_cancelled() ? ".partial" : "");
  if (is_cancelled() && std::filesystem::exists(path + ".partial"))
    emit_warning("interrupted; the partial output is in " + path + ".partial");
}

}  // namespace

void print_text(std::string_view text, const std::string& path, const OutputKind& kind) {
  clear_progress_line();
  OutputFile file(path, kind);
  file.write_bytes(text);
  commit_complete_or_partial(file, path);
}

void check_extension(const std::string& path, const std::vector<std::string>& extensions) {
  const std::string actual_extension = get_extension(path);
  if (!actual_extension.empty() && !is_stream(path) &&
      std::ranges::count(extensions, actual_extension) == 0)
    throw UsageError(
        fmt::format("cannot write this output as .{:.20}: expected one of the extensions {}",
                    actual_extension, join_names(extensions)),
        {path});
}

void commit_writer(Writer& writer, const std::string& path) {
  commit_complete_or_partial(writer, path);
}

Params StreamOutput::params() {
  return {param("output", output, "The file to write, or - for stdout."),
          param("to", format_name,
                "One of " + join_names(list_writable_formats()) +
                    "; by default inferred from the output's extension, and CSV on stdout.")
              .in("format"),
          param("json", json, "Write JSON Lines.")};
}

Param StreamOutput::get_absolute_time_param() {
  return param("absolute_time", absolute_time, "Add the column timestamp, in ISO 8601.");
}

std::string StreamOutput::get_format() const {
  if (json && !format_name.empty() && format_name != "jsonl")
    throw UsageError("--to has no effect with --json");
  return json ? "jsonl" : format_name;
}

std::unique_ptr<Writer> StreamOutput::open_stream_writer(std::size_t recording_count,
                                                         WriteOptions options) const {
  if (output.name == "-") suppress_progress_for_stdout();
  options.format = get_format();
  options.has_record_column = recording_count > 1;
  options.absolute_time = absolute_time;
  return open_writer(output.name, options);
}

Params SummaryOutput::params() {
  return {param("output", output, "The file to write, or - for stdout."),
          param("json", json, "Write JSON.")};
}

void SummaryOutput::check_writable() const {
  if (!json) check_extension(output.name, {"txt", "log", "json"});
  OutputFile(output.name, kind).flush_buffer();
}

void SummaryOutput::write_summary(const Value& summary, const std::string& text) const {
  check_writable();
  print_text(json || output.name.ends_with(".json") ? format_json(summary) + "\n" : text,
             output.name, kind);
}

}  // namespace avrflow::cli
