// The table of file formats. It drives detection, directory listing, writers, help and docs.
#pragma once

#include "nodes/formats/encoders.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {

class LabelList;

/// The arguments of an encoder factory.
struct EncoderTarget {
  OutputFile& file;
  const std::string& path;
  const std::string& format_name;  ///< As the user gave it, such as "wfdb212" or "s16le".
  const WriteOptions& options;
};

/// A null function means that the format does not support that operation.
struct Format {
  enum class Layout {
    container,    ///< The file contains all metadata needed to read it.
    table,        ///< Text in rows, to which the table options apply.
    raw,          ///< Headerless samples; the format name is the type, such as "s16le".
    header_file,  ///< A header that names the files with the samples.
    variables,    ///< Named arrays, of which one is the signal.
  };
  using Names = std::vector<std::string_view>;
  using EncoderFactory = EncoderPtr (*)(const EncoderTarget&);

  std::string_view title;
  Names names;       ///< The values of `format` and `to` that help lists.
  Names extensions;  ///< Also accepted as format names.
  Names aliases;     ///< Additional format names and output extensions.
  Names signatures;  ///< Magic bytes at the start of a file.
  bool (*has_signature)(InputFile& input) = nullptr;  ///< For a signature that is not a fixed text.
  Layout layout = Layout::container;
  /// `options.format` is the name or extension that selected this format.
  ReaderPtr (*open_reader)(InputPtr input, const ReadOptions& options) = nullptr;
  void (*read_labels)(InputPtr input, LabelList& list) = nullptr;
  bool (*has_embedded_labels)(const std::string& path) = nullptr;
  EncoderFactory create_signal_encoder = nullptr;
  EncoderFactory create_event_encoder = nullptr;
  EncoderFactory create_record_encoder = nullptr;
  bool has_label_variables = false;   ///< It may hold several sets of labels.
  bool has_record_column = false;     ///< One output can hold the events of several recordings.
  std::string_view unsupported_hint;  ///< The workaround, for a recognised but unsupported format.

  /// Throws if the format has an `unsupported_hint`.
  void check_supported(const SourceLocation& file) const {
    if (!unsupported_hint.empty())
      fail(file, "{} files are not supported; {}", title, unsupported_hint);
  }
  bool is_writable() const { return create_signal_encoder || create_event_encoder; }
};

const std::vector<Format>& get_formats();
/// Formats that are only recognised, each with its `unsupported_hint`.
std::vector<Format> list_unsupported_formats();

/// These return null if no format matches. `name` and `extension` must be lower case.
const Format* find_format(std::string_view name);
const Format* find_format_by_extension(std::string_view extension);
const Format* find_format_by_signature(InputFile& input);

std::vector<std::string> list_readable_formats();
std::vector<std::string> list_writable_formats();

/// Whether files with this extension are recordings that `open_signal` reads.
bool is_recording_extension(std::string_view extension);

}  // namespace avrflow
