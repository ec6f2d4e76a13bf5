#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <filesystem>
#include "nodes/formats/encoders.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

std::string select_format_name(const std::string& path, const std::string& requested_format) {
  std::string name =
      requested_format.empty() ? get_extension(path) : convert_to_lowercase(requested_format);
  if (requested_format.empty() && path.ends_with(".selections.txt")) name = "raven";
  if (const Format* const format = find_format(name); format && format->is_writable()) return name;
  if (name.empty() || (requested_format.empty() && is_stream(path))) return "csv";
  fail<UsageError>(SourceLocation{path == "-" ? "" : path},
                   "cannot write the format {}; expected the extension or {} to be one of {}",
                   quote_for_message(name), Setting{"to"}, join_names(list_writable_formats()));
}

Format::EncoderFactory get_encoder_factory(const Format& format, const StreamType& type) {
  return type.has_samples()          ? format.create_signal_encoder
         : type.kind == Kind::events ? format.create_event_encoder
                                     : format.create_record_encoder;
}

[[noreturn]] void reject_stream(const std::string& path, const std::string& format_name,
                                const StreamType& type) {
  fail<UsageError>(SourceLocation{path == "-" ? "stdout" : path},
                   "the format {} cannot hold {}; use csv", format_name,
                   type.has_samples() ? "a signal" : encode(type.kind).text);
}

/// Selects the encoder once the stream type is known.
class FileWriter : public Writer {
 public:
  FileWriter(const std::string& path, const WriteOptions& options)
      : format_name_(select_format_name(path, options.format)),
        format_(*find_format(format_name_)),
        path_(format_.layout == Format::Layout::header_file && get_extension(path) == "dat"
                  ? remove_extension(path) + ".hea"
                  : path),
        file_(path_),
        options_(options) {
    includes_starts = options.includes_starts;
  }

  void begin_recording(const StreamType& type, const std::string& record) override {
    if (encoder_ && (type.has_samples() || !format_.has_record_column))
      fail<UsageError>(get_location(), "{} in format {} can hold only one recording",
                       type.has_samples() ? "a signal" : "labels", format_name_);
    if (!encoder_) {
      encoder_ = select_encoder(type);
      file_.set_kind(get_kind(type));
    }
    encoder_->begin_recording(type, record);
  }

  void write_block(const Input& block) override {
    encoder_->write_block(block);
    has_unpublished_data_ |=
        !block.signal.range.empty() || !block.events.empty() || !block.records.empty();
  }

  void flush_output() override {
    if (file_.is_direct())
      file_.flush_buffer();
    else if (std::exchange(has_unpublished_data_, false))
      encoder_->publish_partial(file_);
  }

  void prepare_commit(const std::string& suffix) override {
    if (std::exchange(is_finished_, true)) return;
    if (encoder_)
      encoder_->finish_file(suffix);
    else if (!options_.is_result)
      file_.set_kind({"events"});
    file_.check_target(suffix);
  }

  void commit_output(const std::string& suffix) override {
    prepare_commit(suffix);
    file_.commit_output(suffix);
  }

 private:
  SourceLocation get_location() const { return {path_ == "-" ? "stdout" : path_}; }

  OutputKind get_kind(const StreamType& type) const {
    if (options_.is_result) return {};
    if (type.has_samples() || options_.is_label_output)
      return {options_.is_label_output ? "labels" : "signal", "", options_.recording_path};
    OutputKind kind{encode(type.kind).text};
    const auto columns = type.kind == Kind::events
                             ? std::vector<std::string>{"sample", "time_s", "score"}
                             : type.names;
    if (!format_.has_record_column) return kind;
    if (format_.layout == Format::Layout::table)
      kind.signature = fmt::format("{}", fmt::join(columns, format_name_ == "tsv" ? "\t" : ","));
    else
      kind.signature = '"' + columns.back() + "\":";
    return kind;
  }

  EncoderPtr select_encoder(const StreamType& type) {
    if (options_.absolute_time && (type.has_samples() || !format_.has_record_column))
      fail<UsageError>(get_location(),
                       "{} applies only to events and records written as CSV, TSV or JSON Lines",
                       Setting{"absolute_time"});
    if (includes_starts && !(type.has_intervals && format_.has_record_column))
      fail<UsageError>(get_location(),
                       "{} applies only to intervals written as CSV, TSV or JSON Lines",
                       Setting{"starts"});
    if (const auto create_encoder = get_encoder_factory(format_, type))
      if (EncoderPtr encoder = create_encoder({file_, path_, format_name_, options_}))
        return encoder;
    reject_stream(path_, format_name_, type);
  }

  std::string format_name_;
  const Format& format_;
  std::string path_;
  OutputFile file_;
  WriteOptions options_;
  EncoderPtr encoder_;
  bool is_finished_ = false;
  bool has_unpublished_data_ = false;
};

void check_spool_result(bool succeeded) {
  if (!succeeded) fail("cannot buffer the samples in a temporary file: {}", std::strerror(errno));
}

}  // namespace

std::unique_ptr<Writer> open_writer(const std::string& path, const WriteOptions& options) {
  return std::make_unique<FileWriter>(path, options);
}

void check_writable(const std::string& path, const std::string& format, const StreamType& type) {
  const std::string format_name = select_format_name(path, format);
  if (!get_encoder_factory(*find_format(format_name), type)) reject_stream(path, format_name, type);
  const auto directory = std::filesystem::path(path).parent_path();
  if (std::error_code status_error; !directory.empty() && !is_directory(directory, status_error))
    fail(SourceLocation{path}, "cannot write the file: its directory does not exist");
}

std::span<const float> interleave_samples(SignalView signal, std::vector<float>& buffer) {
  if (signal.channels == 1) return signal[0];
  const Index count = signal.range.size();
  buffer.resize(count * signal.channels);
  const auto interleave_frames = [&](auto channel_count) {
    for (Index i = 0; i < count; ++i)
      for (int c = 0; c < channel_count; ++c)
        buffer[i * channel_count + c] = signal.data[c * signal.pitch + i];
  };
  // With a constant count, the compiler vectorises the loop.
  signal.channels == 2 ? interleave_frames(std::integral_constant<int, 2>())
                       : interleave_frames(signal.channels);
  return buffer;
}

SpoolFile::SpoolFile() : file_(std::tmpfile(), std::fclose) {
  check_spool_result(file_ != nullptr);
}

void SpoolFile::append_bytes(std::string_view bytes) {
  check_spool_result(bytes.empty() ||
                     std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void SpoolFile::replay_samples(Index group_size,
                               const std::function<void(std::span<const float>)>& callback) {
  check_spool_result(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  std::vector<float> block(((1 << 14) / group_size + 1) * group_size);
  while (const auto count = std::fread(block.data(), sizeof(float), block.size(), file_.get()))
    callback({block.data(), count});
  check_spool_result(std::ferror(file_.get()) == 0);
}

}  // namespace avrflow
