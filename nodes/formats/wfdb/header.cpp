#include "nodes/formats/wfdb/header.hpp"

#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/line_reader.hpp"
#include "nodes/formats/io/overwrite_guard.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

constexpr Index max_field_value = Index{1} << 40;

/// Truncates `text` at `delimiter`, and returns the part after the delimiter.
std::optional<std::string_view> split_suffix(std::string_view& text, char delimiter) {
  const std::size_t position = text.find(delimiter);
  if (position == npos) return std::nullopt;
  const std::string_view rest = text.substr(position + 1);
  text = text.substr(0, position);
  return rest;
}

class HeaderParser {
 public:
  explicit HeaderParser(const std::string& path)
      : lines_(std::make_unique<InputFile>(path)),
        directory_(path.substr(0, path.find_last_of('/') + 1)) {}

  WfdbHeader parse_header() {
    WfdbHeader header{lines_.get_location().file};
    std::string_view line = read_content_line("the record line");
    std::string_view name = consume_word(line);
    const auto segments = split_suffix(name, '/');
    const Index segment_count =
        segments ? parse_integer_field(*segments, "number of segments", 1, max_field_value) : 0;
    const Index signal_count =
        parse_integer_field(consume_word(line), "number of signals", 0, max_field_value);
    if (signal_count > 0) check_channel_count(signal_count, lines_.get_location());
    if (std::string_view rate = consume_word(line); !rate.empty()) {
      split_suffix(rate, '/');
      header.rate = parse_real_field(rate, "sample rate");
      if (header.rate < 1e-9 || header.rate > 1e15) throw_invalid_field(rate, "sample rate");
    }
    if (!line.empty())
      if (const Index frame_count =
              parse_integer_field(consume_word(line), "length", 0, max_field_value))
        header.frame_count = frame_count;
    const std::string_view time = consume_word(line);
    if (const auto start = TimestampParser("day_first").parse_seconds(time, consume_word(line)))
      header.start_time = {.seconds = *start, .is_time_of_day = true};
    for (Index i = 0; i < segment_count; ++i) header.segments.push_back(parse_segment());
    for (Index i = 0; i < signal_count && !segments; ++i) header.signals.push_back(parse_signal(i));
    return header;
  }

 private:
  std::string_view read_content_line(std::string_view expected_line) {
    while (const auto line = lines_.read_line()) {
      if (lines_.get_input().get_position() > limits::max_header_bytes)
        fail(lines_.get_location(), "the header is longer than the limit of {} bytes",
             limits::max_header_bytes);
      const std::string_view text = trim_whitespace(*line);
      if (!text.empty() && text[0] != '#') return text;
    }
    fail(lines_.get_location(), "truncated: the header lacks {}", expected_line);
  }

  [[noreturn]] void throw_invalid_field(std::string_view text, std::string_view field_name) const {
    fail(lines_.get_location(), "{} is not a valid {}", quote_for_message(text), field_name);
  }

  Index parse_integer_field(std::string_view text, std::string_view field_name, Index min_value,
                            Index max_value) const {
    const auto number = parse_integer(text);
    if (!number || *number < min_value || *number > max_value)
      throw_invalid_field(text, field_name);
    return *number;
  }

  double parse_real_field(std::string_view text, std::string_view field_name) const {
    const auto number = parse_double(text);
    if (!number || !std::isfinite(*number)) throw_invalid_field(text, field_name);
    return *number;
  }

  /// Rejects a `name` outside the header's directory and its subdirectories.
  std::string resolve_file_path(std::string_view name) const {
    if (name == "~") return "";
    if (name.starts_with('/') || name.find("../") != npos || name == "-" || name.find('\0') != npos)
      throw_invalid_field(name, "record file name: the file must be in the header's directory");
    return directory_ + std::string(name);
  }

  WfdbSegment parse_segment() {
    std::string_view line = read_content_line("a line for each segment");
    const std::string name = resolve_file_path(consume_word(line));
    return {name.empty() ? name : name + ".hea",
            parse_integer_field(consume_word(line), "segment length", 0,
                                name.empty() ? limits::max_gap_samples : max_field_value)};
  }

  WfdbSignal parse_signal(Index signal_index) {
    std::string_view line = read_content_line("a line for each signal");
    WfdbSignal signal{resolve_file_path(consume_word(line))};
    std::string_view format = consume_word(line);
    if (const auto text = split_suffix(format, '+'))
      signal.offset = parse_integer_field(*text, "offset", 0, max_field_value);
    if (const auto text = split_suffix(format, ':'))
      signal.skew = parse_integer_field(*text, "skew", 0, max_field_value);
    if (const auto text = split_suffix(format, 'x'))
      signal.samples_per_frame =
          parse_integer_field(*text, "number of samples per frame", 1, 1 << 20);
    signal.format = static_cast<int>(parse_integer_field(format, "sample format", 0, 999));
    if (signal.format == 0) signal.file.clear();
    register_input(signal.file);  // It is an input even if its channels are not selected.

    std::string_view gain = consume_word(line);
    if (const auto unit = split_suffix(gain, '/')) signal.unit = convert_to_utf8(*unit);
    auto baseline = split_suffix(gain, '(');
    if (baseline) split_suffix(*baseline, ')');
    if (!gain.empty() && parse_real_field(gain, "gain") != 0)
      signal.gain = parse_real_field(gain, "gain");

    // Each field may be omitted, together with all later ones; the name may still follow.
    const auto consume_optional_field = [&](Index default_value) {
      std::string_view rest = line;
      const auto number = parse_integer(consume_word(rest));
      if (number) line = rest;
      return number.value_or(default_value);
    };
    consume_optional_field(0);  // The resolution.
    const Index zero = consume_optional_field(0);
    signal.baseline =
        baseline ? parse_real_field(*baseline, "baseline") : static_cast<double>(zero);
    signal.initial_value = consume_optional_field(zero);
    signal.checksum = consume_optional_field(0);
    consume_optional_field(0);  // The block size.
    signal.name = line.empty() ? std::to_string(signal_index) : convert_to_utf8(line);
    return signal;
  }

  LineReader lines_;
  std::string directory_;
};

}  // namespace

WfdbHeader read_wfdb_header(const std::string& path) { return HeaderParser(path).parse_header(); }

std::vector<WfdbSignal> read_wfdb_layout(const WfdbHeader& header) {
  for (const WfdbSegment& segment : header.segments)
    if (!segment.header_path.empty()) return read_wfdb_header(segment.header_path).signals;
  return header.signals;
}

std::optional<std::string> find_wfdb_header(const std::string& path, std::string_view format) {
  if (!format.empty() && !format.starts_with("wfdb")) return std::nullopt;
  if (get_extension(path) == "hea") return path;
  if (!is_file(path) && is_file(path + ".hea")) return path + ".hea";
  std::string sibling_header = remove_extension(path) + ".hea";
  if (is_one_of(get_extension(path), {"dat", "mat"}) && is_file(sibling_header))
    return sibling_header;
  return format.empty() ? std::nullopt : std::optional(path);
}

std::vector<std::string> list_referenced_files(const std::string& path, const std::string& format) {
  const auto header_path = find_wfdb_header(path, convert_to_lowercase(format));
  if (!header_path) return {};
  std::vector<std::string> files;
  const auto add_header_files = [&](const WfdbHeader& header) {
    files.push_back(header.path);
    for (const WfdbSignal& signal : header.signals)
      if (!signal.file.empty() && signal.file != files.back()) files.push_back(signal.file);
  };
  const WfdbHeader record = read_wfdb_header(*header_path);
  add_header_files(record);
  for (const WfdbSegment& segment : record.segments)
    if (!segment.header_path.empty()) add_header_files(read_wfdb_header(segment.header_path));
  return files;
}

}  // namespace avrflow
