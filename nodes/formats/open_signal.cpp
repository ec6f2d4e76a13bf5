// Selects the reader of a recording, by the requested format, its signature or its extension.
#include "nodes/contract/limits.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/libraries/inflater.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {

namespace {

using Layout = Format::Layout;

/// Throws where an option that was given has no effect on the format.
void check_read_options(const ReadOptions& options, Layout layout, const std::string& path) {
  const bool is_table = layout == Layout::table;
  for (const auto& [name, is_unused] :
       {std::pair{"raw_channels", options.raw_channels > 1 && layout != Layout::raw},
        {"separator", !options.separator.empty() && !is_table},
        {"time_column", !options.time_column.empty() && !is_table &&
                            (layout != Layout::variables || options.time_column != "none")},
        {"variable", !options.variable.empty() && layout != Layout::variables},
        {"time_unit", !options.time_unit.empty() && !is_table},
        {"skip_lines", options.skip_lines && !is_table},
        {"encoding", !options.encoding.empty() && !is_table},
        {"missing", !options.missing.empty() && !is_table}})
    if (is_unused && !options.is_shared)
      fail<UsageError>(SourceLocation{path}, "{} has no effect on a file of this format",
                       Setting{name});
}

/// Raw samples may start with any bytes, so a sample type as extension overrides a signature.
const Format& detect_format(InputFile& input, const std::string& file_extension) {
  const Format* format =
      parse_sample_type(file_extension) ? nullptr : find_format_by_signature(input);
  if (!format) format = find_format_by_extension(file_extension);
  if (format) format->check_supported(input.get_location());
  if (format && !format->open_reader && format->has_label_variables)
    fail(input.get_location(), "a {} has labels but no signal; give it as {}", format->title,
         Setting{"labels"});
  return format && format->open_reader ? *format : *find_format("csv");
}

}  // namespace

Params ReadOptions::params() {
  return {
      param("format", format,
            "One of " + join_names(list_readable_formats()) +
                "; by default detected from the extension and magic bytes."),
      param("variable", variable,
            "The array to read from a MAT, HDF5, NWB or NPZ file that has several, with / between "
            "the parts of its path.")
          .in("name"),
      param("raw_channels", raw_channels, "The number of interleaved channels in raw samples.")
          .between(1, limits::max_channels),
      param("separator", separator,
            "A table's cell separator: comma, semicolon, tab, space or one character."),
      param("decimal", decimal, "A table's decimal mark: point or comma."),
      param("time_column", time_column,
            "A table's time or index column, by name or 0-based index; or none."),
      param("time_unit", time_unit,
            "The unit of a table's time column: s, ms, us, ns, min, h, days or samples."),
      param("skip_lines", skip_lines, "The number of lines to skip at the start of a table.")
          .at_least(0),
      param("encoding", encoding,
            "A table's text encoding, such as latin1 or UTF-16; by default UTF-8."),
      param("date_order", date_order,
            "The field order of dates such as 01/02/2024: day_first or month_first."),
      param("missing", missing, "Cell values that denote a missing sample, such as -9999.")
          .in("mark"),
  };
}

ReaderPtr open_signal(const std::string& path, const ReadOptions& options) {
  ReadOptions resolved_options = options;
  resolved_options.format = convert_to_lowercase(options.format);
  const auto header = find_wfdb_header(path, resolved_options.format);
  auto input = std::make_unique<InputFile>(header.value_or(path));
  if (header) resolved_options.format = "wfdb";
  const std::string extension = get_extension(remove_gzip_suffix(path));
  const Format* format =
      find_format(resolved_options.format.empty() ? extension : resolved_options.format);
  // Raw samples may start as gzip does.
  if (!format || format->layout != Layout::raw) input = inflate_if_gzip(std::move(input));
  if (resolved_options.format.empty()) format = &detect_format(*input, extension);
  if (!format || !format->open_reader)
    fail<UsageError>("{}: cannot read {}{}", Setting{"format"},
                     quote_for_message(resolved_options.format),
                     format_suggestion(resolved_options.format, list_readable_formats()));
  if (resolved_options.format.empty()) resolved_options.format = extension;
  check_read_options(options, format->layout, path);
  if (const bool is_compressed =
          get_extension(path) == "gz" || (!input->size() && !input->is_live());
      is_compressed && format->layout != Layout::table && format->names != Format::Names{"mseed"})
    fail(input->get_location(),
         "only tables and miniSEED are read from gzip files; decompress this one");
  if (const auto sidecars = list_bids_sidecars(path);
      !sidecars.empty() && format->layout == Layout::table)
    return open_bids(std::move(input), resolved_options, sidecars);
  return format->open_reader(std::move(input), resolved_options);
}

}  // namespace avrflow
