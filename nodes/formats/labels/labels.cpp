#include <array>
#include <mutex>

#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_table.hpp"
#include "nodes/formats/libraries/inflater.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {
namespace {

constexpr std::array sidecar_suffixes{".events.csv",
                                      ".atr",
                                      ".labels.csv",
                                      ".events.txt",
                                      ".labels.txt",
                                      ".events.npy",
                                      ".TextGrid",
                                      ".selections.txt",
                                      ".Table.1.selections.txt",
                                      "_annotations.csv"};

/// Returns null for a table. WFDB annotations have any extension, and are detected by NUL bytes.
const Format* detect_label_format(InputFile& input, const std::string& file_extension) {
  const Format* const extension_format = find_format(file_extension);
  if (extension_format && extension_format->read_labels) return extension_format;
  // Only a file is searched for a signature here, since that may need many bytes.
  if (const Format* const format = input.size() ? find_format_by_signature(input) : nullptr;
      format && format->read_labels)
    return format;
  const bool is_table = extension_format && extension_format->layout == Format::Layout::table;
  if (extension_format && extension_format->open_reader && !is_table &&
      extension_format->layout != Format::Layout::raw)
    fail(input.get_location(),
         "this file is a recording; expected labels, in a format that avrflow formats lists");
  constexpr Index head_size = 1 << 16;
  if (!is_table && !input.starts_with("\xFF\xFE") && !input.starts_with("\xFE\xFF") &&
      input.peek_bytes(head_size).substr(0, head_size).find('\0') != std::string_view::npos)
    return find_format("atr");
  if (input.starts_with("\xEF\xBB\xBF")) input.consume_bytes(3);
  const Format* const format = find_format_by_signature(input);
  if (format) format->check_supported(input.get_location());
  return format && format->read_labels ? format : nullptr;
}

InputPtr open_label_file(const std::string& path) {
  return inflate_if_gzip(std::make_unique<InputFile>(path));
}

/// BIDS gives the events of NAME_recording-X_physio.tsv.gz in NAME_events.tsv.
std::optional<std::string> find_bids_events(const std::string& stem) {
  if (!stem.ends_with("_physio")) return std::nullopt;
  const std::size_t entity = stem.find("_recording-", stem.rfind('/') + 1);
  std::string path = stem.substr(0, std::min(entity, stem.rfind('_'))) + "_events.tsv";
  return is_file(path) ? std::optional(path) : std::nullopt;
}

}  // namespace

Params LabelOptions::params() {
  return {
      param("only", only,
            "The label classes to keep; by default all, or the beat classes for WFDB."),
      param("label_unit", unit,
            "The unit of label positions, if the file declares none: samples, seconds or ms."),
      param("label_encoding", encoding,
            "The text encoding of a label table, such as latin1 or UTF-16; by default UTF-8."),
      param("label_origin", origin,
            "The origin of label times: the first sample (start), or the recording's clock.")
          .in("start|clock"),
      param("label_position", position_column,
            "The column of a label table that contains the positions.")
          .in("name"),
      param("label_variable", variable,
            "The array or TextGrid tier that has the labels, in the label file or in the "
            "recording; or Status, for the triggers of a BDF file.")
          .in("name"),
      param("label_record", record_column,
            "The column of a label table that names each row's recording; or none.")
          .in("name"),
  };
}

void Labels::check_ends(const std::string& source) const {
  const auto point = std::ranges::find(events, 0, &Event::length);
  if (point == events.end()) return;
  fail(SourceLocation{source},
       "the label of class {} at sample {} has no end after its start, so it is no interval; add a "
       "column named end or duration, or select other classes with {}",
       quote_for_message(classes.at(point->label)), point->sample, Setting{"only"});
}

class SharedTables {
 public:
  const LabelTable* find_table(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto match = tables_.find(path);
    return match == tables_.end() ? nullptr : &match->second;
  }

  const LabelTable& insert_table(const std::string& path, LabelTable table) {
    const std::scoped_lock lock(mutex_);
    return tables_.emplace(path, std::move(table)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, LabelTable> tables_;
};

std::shared_ptr<SharedTables> create_label_table_cache() {
  return std::make_shared<SharedTables>();
}

Labels read_labels(const std::string& path, const LabelOptions& options) {
  if (const LabelTable* table = options.table_cache->find_table(path))
    return table->extract_labels(options);
  auto input = open_label_file(path);
  LabelList list(options, input->get_location().file);
  const Format* const format = detect_label_format(*input, get_extension(remove_gzip_suffix(path)));
  if (!options.variable.empty() && !(format && format->has_label_variables))
    fail<UsageError>(input->get_location(), "{} has no effect on a file of this format",
                     Setting{"label_variable"});
  if (format && !input->size() && !input->is_live()) input = input->spool_to_file();
  if (format) {
    format->read_labels(std::move(input), list);
    return std::move(list).build_labels();
  }
  LabelTable table = read_label_table(std::move(input), list.options);
  if (options.is_sidecar || table.key_columns.empty()) return table.extract_labels(options);
  return options.table_cache->insert_table(path, std::move(table)).extract_labels(options);
}

std::vector<std::pair<std::string, Labels>> read_labels_by_record(const std::string& path,
                                                                  const LabelOptions& options) {
  const Format* const format =
      find_format(path == "-" ? "csv" : get_extension(remove_gzip_suffix(path)));
  if (!format || format->layout != Format::Layout::table) return {};
  auto input = open_label_file(path);
  if (detect_label_format(*input, "csv")) return {};
  // Cached, since a pipe can be read only once, and the caller falls back to `read_labels` if there
  // is no record column.
  return options.table_cache->insert_table(path, read_label_table(std::move(input), options))
      .split_by_record(options);
}

bool is_sidecar_name(const std::string& path) {
  return std::ranges::any_of(sidecar_suffixes,
                             [&](const char* suffix) { return path.ends_with(suffix); });
}

std::optional<std::string> find_sidecar_label_file(const std::string& recording,
                                                   bool has_variable) {
  if (recording == "-") return std::nullopt;
  const Format* const format = find_format_by_extension(get_extension(recording));
  if (has_variable && format && format->has_label_variables) return recording;
  const std::string stem = remove_extension(remove_gzip_suffix(recording));
  for (const std::string& name : {stem, recording})
    for (const char* suffix : sidecar_suffixes)
      if (is_file(name + suffix)) return name + suffix;
  // A MAT file with a WFDB header is that record's signal file.
  if (format && format->has_embedded_labels && !find_wfdb_header(recording, "") &&
      format->has_embedded_labels(recording))
    return recording;
  return find_bids_events(stem);
}

}  // namespace avrflow
