// Encoder factories for each format, selected by open_writer, and their shared utilities.
#pragma once

#include <cstdio>

#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/io/output_file.hpp"
#include "nodes/formats/writer.hpp"

namespace avrflow {

/// Encodes one stream type in one format. The caller owns the OutputFile.
class Encoder {
 public:
  virtual ~Encoder() = default;
  /// Starts a recording. Only text formats are called for more than one.
  virtual void begin_recording(const StreamType& type, const std::string& record) = 0;
  virtual void write_block(const Input& block) = 0;
  /// Makes the data written so far a valid file, and publishes it as PATH.partial.
  virtual void publish_partial(OutputFile& file) { file.publish_partial(); }
  /// Writes the remaining data, just before the file is committed with `suffix`.
  virtual void finish_file(const std::string& /*suffix*/) {}
};

using EncoderPtr = std::unique_ptr<Encoder>;

EncoderPtr create_csv_encoder(OutputFile& file, char separator, const WriteOptions& options);
EncoderPtr create_json_lines_encoder(OutputFile& file, const WriteOptions& options);
EncoderPtr create_audacity_encoder(OutputFile& file, const WriteOptions& options);
EncoderPtr create_raven_encoder(OutputFile& file, const WriteOptions& options);
EncoderPtr create_textgrid_encoder(OutputFile& file, const WriteOptions& options);
EncoderPtr create_raw_encoder(OutputFile& file, SampleType type);
EncoderPtr create_npy_encoder(OutputFile& file);
EncoderPtr create_wav_encoder(OutputFile& file);
/// `file` is the header at `path`; the .dat file goes in the same directory. `format` 0 selects
/// format 16, or 32 if 16-bit quantisation is too coarse for the signal.
EncoderPtr create_wfdb_encoder(OutputFile& file, const std::string& path, int format);
EncoderPtr create_annotation_encoder(OutputFile& file, const WriteOptions& options);

/// Returns the samples in frame-major order. The result may point into `buffer`.
std::span<const float> interleave_samples(SignalView signal, std::vector<float>& buffer);

inline std::string_view get_sample_bytes(std::span<const float> samples) {
  return {reinterpret_cast<const char*>(samples.data()), samples.size_bytes()};
}

/// A temporary file of samples, for a format that needs all samples before it writes any.
class SpoolFile {
 public:
  SpoolFile();
  void append_bytes(std::string_view bytes);
  /// Passes the floats to `callback` in blocks. Each but the last is a multiple of `group_size`.
  void replay_samples(Index group_size,
                      const std::function<void(std::span<const float>)>& callback);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace avrflow
