#include "nodes/formats/format_registry.hpp"

#include "nodes/formats/arrays/variables.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_list.hpp"

namespace avrflow {

namespace {

using Layout = Format::Layout;

template <ReaderPtr (*open)(InputPtr)>
ReaderPtr open_without_options(InputPtr input, const ReadOptions& /*options*/) {
  return open(std::move(input));
}

ReaderPtr open_raw(InputPtr input, const ReadOptions& options) {
  const auto type = parse_sample_type(options.format);
  if (!type)
    fail<UsageError>(input->get_location(),
                     "raw samples do not state their type; give {}, such as f32le or s16le",
                     Setting{"format"});
  return open_packed(std::move(input), {*type, options.raw_channels});
}

template <char separator>
EncoderPtr create_table_encoder(const EncoderTarget& target) {
  return create_csv_encoder(target.file, separator, target.options);
}

template <EncoderPtr (*create)(OutputFile&, const WriteOptions&)>
EncoderPtr create_with_options(const EncoderTarget& target) {
  return create(target.file, target.options);
}

EncoderPtr create_wfdb_record_encoder(const EncoderTarget& target) {
  std::string_view sample_format = target.format_name;
  consume_prefix(sample_format, "wfdb");
  return create_wfdb_encoder(target.file, target.path,
                             static_cast<int>(parse_integer(sample_format).value_or(0)));
}

template <char separator>
Format create_table_format(std::string_view title, std::string_view name) {
  return {.title = title,
          .names = {name},
          .extensions = {name},
          .layout = Layout::table,
          .open_reader = open_table,
          .create_signal_encoder = create_table_encoder<separator>,
          .create_event_encoder = create_table_encoder<separator>,
          .create_record_encoder = create_table_encoder<separator>,
          .has_record_column = true};
}

const Format* find_first_format(const auto& is_match) {
  const auto format = std::ranges::find_if(get_formats(), is_match);
  return format == get_formats().end() ? nullptr : &*format;
}

bool contains(const Format::Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<std::string> list_format_names(const auto& is_listed) {
  std::vector<std::string> names;
  for (const Format& format : get_formats())
    if (is_listed(format)) names.insert(names.end(), format.names.begin(), format.names.end());
  return names;
}

/// A sequence number of six digits or blanks, then a quality code. A text on a pipe must not block.
bool has_miniseed_signature(InputFile& input) {
  for (Index i = 0; i < 8; ++i) {
    const std::string_view head = input.peek_bytes(i + 1);
    const std::string_view allowed = i < 6    ? std::string_view("0123456789 \0", 12)
                                     : i == 6 ? "DRQM"
                                              : std::string_view(" \0", 2);
    if (std::ssize(head) <= i || allowed.find(head[i]) == npos) return false;
  }
  return true;
}

using VariableLister = VariableFile (*)(InputPtr);

template <VariableLister list_variables>
VariableFile open_variable_file(InputPtr input) {
  if (!input->size() || input->is_stdin())
    fail(input->get_location(),
         "this format is read only from a file that is named and not compressed");
  return list_variables(std::move(input));
}

template <VariableLister list_variables>
void read_labels_of_variables(InputPtr input, LabelList& list) {
  read_variable_labels(open_variable_file<list_variables>(std::move(input)), list);
}

template <VariableLister list_variables>
Format create_variable_format(Format format) {
  format.layout = Layout::variables;
  format.open_reader = [](InputPtr input, const ReadOptions& options) {
    return open_variable(open_variable_file<list_variables>(std::move(input)), options);
  };
  format.read_labels = read_labels_of_variables<list_variables>;
  format.has_embedded_labels = [](const std::string& path) {
    return std::ranges::any_of(
        open_variable_file<list_variables>(std::make_unique<InputFile>(path)).variables,
        has_label_name);
  };
  format.has_label_variables = true;
  return format;
}

std::vector<Format> list_formats() {
  std::vector<Format> formats{
      create_table_format<','>("Comma-separated table", "csv"),
      create_table_format<'\t'>("Tab-separated table", "tsv"),
      {.title = "Text table; events as an Audacity label track",
       .names = {"txt"},
       .extensions = {"txt"},
       .layout = Layout::table,
       .open_reader = open_table,
       .create_signal_encoder = create_table_encoder<','>,
       .create_event_encoder = create_with_options<create_audacity_encoder>,
       .create_record_encoder = create_table_encoder<','>},
      {.title = "LabVIEW and Axon text",
       .extensions = {"lvm", "atf", "text"},
       .layout = Layout::table,
       .open_reader = open_table},
      {.title = "Audacity label track",
       .names = {"audacity"},
       .create_event_encoder = create_with_options<create_audacity_encoder>},
      {.title = "JSON Lines",
       .names = {"jsonl"},
       .extensions = {"jsonl", "json", "ndjson"},
       .create_event_encoder = create_with_options<create_json_lines_encoder>,
       .create_record_encoder = create_with_options<create_json_lines_encoder>,
       .has_record_column = true},
      {.title = "NumPy array",
       .names = {"npy"},
       .extensions = {"npy"},
       .signatures = {"\x93NUMPY"},
       .open_reader = open_without_options<open_npy>,
       .read_labels = read_labels_of_variables<list_npy_variables>,
       .create_signal_encoder =
           [](const EncoderTarget& target) { return create_npy_encoder(target.file); },
       .create_record_encoder =
           [](const EncoderTarget& target) { return create_npy_encoder(target.file); }},
      {.title = "WAV and RF64",
       .names = {"wav"},
       .extensions = {"wav", "rf64"},
       .signatures = {"RIFF", "RIFX", "RF64", "BW64"},
       .open_reader = open_without_options<open_wav>,
       .create_signal_encoder =
           [](const EncoderTarget& target) { return create_wav_encoder(target.file); }},
      {.title = "Other audio, through libsndfile",
       .names = {"flac", "mp3"},
       .extensions = {"flac", "aif", "aiff", "aifc", "ogg", "w64", "caf", "mp3"},
       .signatures = {"fLaC"},
       .open_reader = [](InputPtr input,
                         const ReadOptions& /*options*/) { return open_audio(*input); }},
      {.title = "EDF, EDF+ and BDF",
       .names = {"edf", "bdf"},
       .extensions = {"edf", "bdf", "rec"},
       .signatures = {"\377BIOSEMI"},
       .open_reader = open_without_options<open_edf>,
       .read_labels = read_edf_annotations,
       .has_embedded_labels = has_edf_annotations,
       .has_label_variables = true},
      {.title = "WFDB record",
       .names = {"wfdb", "wfdb16", "wfdb212"},
       .extensions = {"hea"},
       .aliases = {"dat", "16", "212"},
       .layout = Layout::header_file,
       .open_reader =
           [](InputPtr input, const ReadOptions& /*options*/) {
             return open_wfdb(input->get_location().file);
           },
       .create_signal_encoder = create_wfdb_record_encoder,
       .create_event_encoder =
           [](const EncoderTarget& target) {
             return get_extension(target.path) == "hea"
                        ? nullptr
                        : create_annotation_encoder(target.file, target.options);
           }},
      {.title = "WFDB annotations",
       .names = {"atr"},
       .extensions = {"atr", "qrs", "ann"},
       .read_labels = [](InputPtr input, LabelList& list) { read_wfdb_annotations(*input, list); },
       .create_event_encoder = create_with_options<create_annotation_encoder>},
      {.title = "Raw samples",
       .names = {"f32le", "f64le", "s16le", "s16be", "s24le", "s32le", "u8"},
       .extensions = {"raw", "bin", "pcm"},
       .layout = Layout::raw,
       .open_reader = open_raw,
       .create_signal_encoder =
           [](const EncoderTarget& target) {
             const auto type = parse_sample_type(target.format_name);
             if (!type)
               fail<UsageError>(SourceLocation{target.path},
                                "raw samples need a type; give {}, such as f32le or s16le",
                                Setting{"to"});
             return create_raw_encoder(target.file, *type);
           }},
      {.title = "SLIST seismic trace",
       .extensions = {"slist"},
       .signatures = {"TIMESERIES "},
       .open_reader = open_without_options<open_slist>},
      {.title = "BrainVision markers", .extensions = {"vmrk"}, .read_labels = read_markers},
      {.title = "miniSEED 2",
       .names = {"mseed"},
       .extensions = {"mseed", "miniseed", "msd"},
       .has_signature = has_miniseed_signature,
       .open_reader = open_without_options<open_miniseed>},
      create_variable_format<list_mat_variables>(
          {.title = "MATLAB 5 to 7.3",
           .names = {"mat"},
           .extensions = {"mat"},
           .signatures = {"MATLAB 5.0 MAT", "MATLAB 7.3 MAT"}}),
      create_variable_format<list_hdf5_variables>({.title = "HDF5 and NWB",
                                                   .names = {"hdf5"},
                                                   .extensions = {"h5", "hdf5", "hdf", "nwb"},
                                                   .signatures = {"\x89HDF\r\n"}}),
      create_variable_format<list_npz_variables>(
          {.title = "NumPy archive", .names = {"npz"}, .extensions = {"npz"}}),
      {.title = "Praat TextGrid",
       .names = {"textgrid"},
       .extensions = {"textgrid"},
       .signatures = {"File type = \"ooText"},
       .read_labels = read_textgrid,
       .create_event_encoder = create_with_options<create_textgrid_encoder>,
       .has_label_variables = true},
      {.title = "Raven selection table, as NAME.selections.txt",
       .names = {"raven"},
       .create_event_encoder = create_with_options<create_raven_encoder>},
  };
  std::ranges::move(list_unsupported_formats(), std::back_inserter(formats));
  return formats;
}

}  // namespace

const std::vector<Format>& get_formats() {
  static const std::vector<Format> formats = list_formats();
  return formats;
}

const Format* find_format(std::string_view name) {
  const Format* const named_format = find_first_format([&](const Format& format) {
    return contains(format.names, name) || contains(format.aliases, name);
  });
  return named_format ? named_format : find_format_by_extension(name);
}

const Format* find_format_by_extension(std::string_view extension) {
  const bool is_sample_type = parse_sample_type(extension).has_value();
  return find_first_format([&](const Format& format) {
    return is_sample_type ? format.layout == Layout::raw : contains(format.extensions, extension);
  });
}

const Format* find_format_by_signature(InputFile& input) {
  return find_first_format([&](const Format& format) {
    return (format.has_signature && format.has_signature(input)) ||
           std::ranges::any_of(format.signatures, [&](std::string_view signature) {
             return input.starts_with(signature);
           });
  });
}

std::vector<std::string> list_readable_formats() {
  return list_format_names([](const Format& format) { return format.open_reader != nullptr; });
}

std::vector<std::string> list_writable_formats() {
  return list_format_names([](const Format& format) { return format.is_writable(); });
}

bool is_recording_extension(std::string_view extension) {
  const Format* const format = find_format_by_extension(extension);
  return format && format->open_reader;
}

}  // namespace avrflow
