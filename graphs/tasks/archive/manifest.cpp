#include "graphs/tasks/archive/manifest.hpp"

#include <filesystem>

#include "graphs/spec/graph.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/line_reader.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

class ManifestReader {
 public:
  ManifestReader(const std::string& path, const RecordingOptions& default_options)
      : lines_(std::make_unique<InputFile>(path)),
        directory_(std::filesystem::path(path).parent_path()),
        default_options_(default_options) {}

  std::vector<Archive::Entry> read_entries() {
    std::vector<Archive::Entry> entries;
    while (const auto line = lines_.read_line()) {
      if (line->find('\0') != std::string_view::npos)
        fail(lines_.get_location(), "the manifest contains a NUL byte; expected UTF-8 text");
      if (line->find_first_not_of(" \t,;") == std::string_view::npos || is_comment(*line)) continue;
      if (entries.empty() && columns_.empty() && parse_header(*line)) {
        check_columns();
        continue;
      }
      const auto path = remove_enclosing_quotes(trim_whitespace(*line));
      entries.push_back(columns_.empty() ? create_entry(path, default_options_) : parse_row(*line));
    }
    return entries;
  }

 private:
  /// A line that starts with # is a row if it names a file that exists.
  bool is_comment(std::string_view line) {
    if (!line.starts_with('#')) return false;
    split_cells(line, columns_.empty() ? no_separator : separator_, cells_);
    const bool is_row = cells_.size() > 1 && cells_.size() == columns_.size();
    const std::string path = parse_text_cell(cells_[is_row ? path_column_ : 0]);
    if (std::error_code lookup_error;
        std::filesystem::exists(directory_ / path, lookup_error) && (!is_row || path_column_ == 0))
      return false;
    if (is_row)
      emit_warning(lines_.get_location().format_prefix() +
                   "this row starts with # and is skipped as a comment");
    return true;
  }

  void check_columns() const {
    const std::vector<std::string> known_columns{"labels", "rate", "channels", "group"};
    for (std::size_t c = 0; c < columns_.size(); ++c)
      if (c != path_column_ && !columns_[c].empty() &&
          std::ranges::count(known_columns, columns_[c]) == 0)
        emit_warning(fmt::format("{}the column {} is ignored{}",
                                 lines_.get_location(static_cast<Index>(c) + 1).format_prefix(),
                                 quote_for_message(columns_[c]),
                                 format_suggestion(columns_[c], known_columns)));
  }

  bool parse_header(std::string_view line) {
    for (const char separator : {',', ';', '\t'}) {
      separator_ = separator;
      split_cells(line, separator_, cells_);
      for (const auto cell : cells_)
        columns_.push_back(convert_to_lowercase(remove_enclosing_quotes(cell)));
      for (const char* const name : {"path", "file", "recording", "record"}) {
        path_column_ = std::ranges::find(columns_, name) - columns_.begin();
        if (path_column_ < columns_.size()) return true;
      }
      columns_.clear();
    }
    return false;
  }

  Archive::Entry create_entry(std::string_view path, const RecordingOptions& options) const {
    return {Recording(std::string(path)).get_name(), directory_ / path, options};
  }

  Archive::Entry parse_row(std::string_view line) {
    split_cells(line, separator_, cells_);
    if (cells_.size() > columns_.size())
      fail(lines_.get_location(), "the row has {} cells, but the header has {}", cells_.size(),
           columns_.size());
    cells_.resize(columns_.size());
    Value overrides = Value::map();
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      Value cell = Value::create_scalar(parse_text_cell(cells_[c]));
      cell.location = lines_.get_location(static_cast<Index>(c) + 1);
      if (c == path_column_ && cell.text.empty()) fail(cell.location, "the path cell is empty");
      if (!cell.text.empty() && is_one_of(columns_[c], {"labels", "rate", "channels"}))
        overrides.set_item(columns_[c],
                           columns_[c] == "channels" ? parse_channel_list(cell) : cell);
    }
    RecordingOptions options = default_options_;
    throw_if_errors(assign_params(options.params(), overrides, "the row"));
    if (const auto column = std::ranges::find(columns_, "group"); column != columns_.end())
      options.group = parse_text_cell(cells_[column - columns_.begin()]);
    return create_entry(parse_text_cell(cells_[path_column_]), options);
  }

  static Value parse_channel_list(const Value& cell) {
    std::vector<std::string_view> channel_names;
    split_cells(cell.text, ',', channel_names);
    return encode(std::vector<std::string>(channel_names.begin(), channel_names.end()));
  }

  LineReader lines_;
  std::filesystem::path directory_;
  const RecordingOptions& default_options_;
  std::vector<std::string> columns_;  ///< Empty if there is no header.
  std::size_t path_column_ = 0;
  char separator_ = ',';
  std::vector<std::string_view> cells_;
};

}  // namespace

std::vector<Archive::Entry> read_manifest(const std::string& path,
                                          const RecordingOptions& default_options) {
  return ManifestReader(path, default_options).read_entries();
}

}  // namespace avrflow
