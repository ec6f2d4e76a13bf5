// A signal with its labels, from a file, a pipe or memory, that can be opened for each pass.
#pragma once

#include "nodes/formats/input.hpp"

namespace avrflow {

class SignalReader;

struct RecordingOptions {
  std::optional<double> rate;
  std::vector<std::string> channels;
  std::string start_time;
  bool keep_constant = false;
  ReadOptions file;
  Path labels;
  std::string label_column;
  LabelOptions label_file;
  std::string group;  ///< The subject. Training never splits one between training and validation.

  Params get_signal_params();
  Params get_label_params();
  Params params() { return get_signal_params() + get_label_params(); }
};

class Recording {
 public:
  using ReaderFactory = std::function<std::unique_ptr<SignalReader>()>;

  /// A file, or stdin for "-". Nothing is opened until it is needed.
  explicit Recording(const std::string& path, RecordingOptions options = {});
  Recording(std::string name, ReaderFactory open, RecordingOptions options = {});
  /// The memory of `samples` must outlive the Recording. Channels without `names` are numbered.
  Recording(SignalView samples, std::optional<double> rate,
            const std::vector<std::string>& names = {});

  const std::string& get_path() const { return path_; }
  /// The file name without its directory and extension.
  std::string get_name() const;

  const std::string& get_group() const { return options_.group; }
  void set_group(std::string group) { options_.group = std::move(group); }

  /// Every channel in the file.
  const std::vector<Channel>& get_channels();
  /// The indices of all channels except a label column and triggers.
  std::vector<int> list_signal_channels();
  /// The channel names or indices that the user requested; empty means all.
  const std::vector<std::string>& get_requested_channels() const { return options_.channels; }
  void set_requested_channels(std::vector<std::string> channels) {
    options_.channels = std::move(channels);
  }
  /// The indices of the channels to read. Throws if their rates differ.
  std::vector<int> get_selected_channels();
  std::vector<std::string> get_selected_channel_names();
  std::optional<double> get_rate();
  std::optional<StartTime> get_start_time();
  /// Whether constant runs are treated as valid signal, never as sensor faults.
  bool is_keep_constant_enabled() const { return options_.keep_constant; }
  void enable_keep_constant() { options_.keep_constant = true; }
  /// Returns up to `count` initial samples of `channels`, which share one rate. Consumes no input.
  Signal peek_samples(std::span<const int> channels, Index count);
  /// Whether the source is a pipe, which can be read only once.
  bool is_live();

  bool has_labels();
  /// The channel of 0s and 1s that holds the labels, if there is no label file.
  std::optional<int> get_label_channel();
  /// The labels from a file or from `set_labels`. Throws if the recording has no labels.
  const Labels& get_labels();
  void set_labels(Labels labels);
  /// Reads any label file on this recording's clock.
  Labels read_label_file(const std::string& path, bool is_sidecar = false);
  /// More sets of labels for a graph's inputs, each with its name in messages.
  std::vector<std::pair<std::string, Labels>>& get_extra_labels() { return extra_labels_; }
  /// Makes the labels intervals, instead of points at their starts.
  void enable_intervals();
  bool has_interval_labels() const { return options_.label_file.intervals; }
  /// Returns a copy that reads only the label classes in `only` from its file; empty selects the
  /// default. An open pipe moves to the copy.
  Recording copy_with_classes(std::vector<std::string> only);
  /// Keeps only these classes of label, unless the options select classes or `only` is empty.
  void set_default_classes(const std::vector<std::string>& only);
  const std::vector<std::string>& get_requested_classes() const { return options_.label_file.only; }

  /// Returns the range `samples` as a separate recording, with indices starting at 0.
  Recording create_slice(Range samples) const;
  Range get_extent() const { return extent_; }

  /// Returns a reader positioned at the start of the file.
  std::shared_ptr<SignalReader> open_reader();
  /// Closes the file until it is needed again. A pipe stays open.
  void close_reader();

 private:
  std::optional<int> find_label_column();
  std::optional<std::string> find_label_path();
  RecordingTimes scan_times();

  std::string path_;
  ReaderFactory create_reader_;
  RecordingOptions options_;
  Range extent_{0, std::numeric_limits<Index>::max()};
  std::shared_ptr<SignalReader> reader_;  ///< Opened for the header; no samples read yet.
  std::optional<std::vector<Channel>> channels_;
  std::optional<StartTime> start_time_;
  bool has_timestamps_ = false;
  bool is_file_ = false;
  bool is_live_ = false;
  std::shared_ptr<const Labels> labels_;
  std::vector<std::pair<std::string, Labels>> extra_labels_;
  bool has_explicit_labels_ = false;  ///< From `set_labels`.
};

}  // namespace avrflow
