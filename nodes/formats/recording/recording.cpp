#include "nodes/formats/recording/recording.hpp"

#include <filesystem>
#include <utility>

#include "nodes/contract/channels.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/labels/label_list.hpp"
#include "nodes/formats/labels/labels.hpp"
#include "nodes/formats/recording/memory_reader.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/formats/table/layout/cells.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow {
namespace {

std::vector<std::string> list_channel_names(const std::vector<Channel>& channels) {
  std::vector<std::string> names;
  names.reserve(channels.size());
  for (const Channel& channel : channels) names.push_back(channel.name);
  return names;
}

std::vector<int> resolve_channel_indices(const std::string& path,
                                         const std::vector<Channel>& channels,
                                         const std::vector<std::string>& requested_channels) {
  try {
    return select_channels(list_channel_names(channels), requested_channels);
  } catch (const Error& error) {
    throw Error(error.cause, {path}, error.settings);
  }
}

}  // namespace

Params RecordingOptions::get_signal_params() {
  return Params{param("rate", rate, "The sample rate, if the file does not state one.")
                    .between(1e-9, 1e12)
                    .in("Hz"),
                param("channels", channels, "The channels to use, by 0-based index or name."),
                param("start_time", start_time,
                      "The date and time of the first sample, such as 2024-03-01T12:00:00Z.")
                    .in("time"),
                param("keep_constant", keep_constant,
                      "Treat constant runs as valid signal, not as dropouts or a stuck sensor.")} +
         file.params();
}

Params RecordingOptions::get_label_params() {
  return Params{param("labels", labels,
                      "The label file; by default NAME.events.csv or NAME.atr in the recording's "
                      "directory."),
                param("label_column", label_column,
                      "A channel of 0s and 1s that holds the labels; by default one called label, "
                      "truth or event. \"none\" makes every channel a signal.")} +
         label_file.params();
}

Recording::Recording(const std::string& path, RecordingOptions options)
    : path_(path),
      create_reader_([path, file = options.file, rate = options.rate,
                      label_column = options.label_column]() mutable {
        file.rate = rate;
        file.label_column = label_column;
        return open_signal(path, file);
      }),
      options_(std::move(options)),
      is_file_(path != "-") {}

Recording::Recording(std::string name, ReaderFactory open, RecordingOptions options)
    : path_(std::move(name)), create_reader_(std::move(open)), options_(std::move(options)) {}

Recording::Recording(SignalView samples, std::optional<double> rate,
                     const std::vector<std::string>& names)
    : Recording("signal",
                [samples, names] {
                  return std::make_unique<MemoryReader>(std::make_shared<SignalView>(samples),
                                                        names);
                },
                {rate}) {}

std::string Recording::get_name() const {
  return is_file_ ? std::filesystem::path(remove_gzip_suffix(path_)).stem().string() : path_;
}

const std::vector<Channel>& Recording::get_channels() {
  if (!channels_) {
    reader_ = create_reader_();
    channels_ = reader_->get_channels();
    start_time_ = reader_->get_start_time();
    has_timestamps_ = reader_->has_timestamps();
    is_live_ = reader_->is_live() || path_ == "-";
  }
  return *channels_;
}

bool Recording::is_live() {
  get_channels();
  return is_live_;
}

std::shared_ptr<SignalReader> Recording::open_reader() {
  if (is_live() && !reader_)
    fail(SourceLocation{path_}, "a pipe can be read only once, but this job needs several passes");
  return reader_ ? std::move(reader_) : create_reader_();
}

void Recording::close_reader() {
  if (!is_live_) reader_.reset();
}

std::vector<int> Recording::list_signal_channels() {
  std::vector<int> signals(get_channels().size());
  std::iota(signals.begin(), signals.end(), 0);
  if (const auto label_index = find_label_column()) std::erase(signals, *label_index);
  if (signals.size() > 1 && options_.label_column != "none")
    std::erase_if(signals, [&](int c) { return get_channels()[c].is_trigger; });
  return signals;
}

std::vector<int> Recording::get_selected_channels() {
  const auto& all_channels = get_channels();
  std::vector<int> selected_channels =
      get_requested_channels().empty()
          ? list_signal_channels()
          : resolve_channel_indices(path_, all_channels, get_requested_channels());
  if (selected_channels.empty()) fail(SourceLocation{path_}, "the recording has no signal channel");
  for (const int c : selected_channels)
    if (all_channels[c].rate != all_channels[selected_channels[0]].rate)
      fail(SourceLocation{path_},
           "{} is at {} Hz and {} at {} Hz; choose channels of one rate with {}",
           all_channels[selected_channels[0]].name,
           all_channels[selected_channels[0]].rate.value_or(0), all_channels[c].name,
           all_channels[c].rate.value_or(0), Setting{"channels"});
  return selected_channels;
}

std::vector<std::string> Recording::get_selected_channel_names() {
  std::vector<std::string> names;
  for (const int c : get_selected_channels()) names.push_back(get_channels()[c].name);
  return names;
}

std::optional<double> Recording::get_rate() {
  const auto file_rate = get_channels()[get_selected_channels()[0]].rate;
  // A rate estimated from timestamps is approximate, so the user's may differ by up to 2%.
  if (file_rate && options_.rate && std::abs(*file_rate / *options_.rate - 1) > 0.02) {
    if (!has_timestamps_)
      fail(SourceLocation{path_}, "the file's rate is {} Hz, but {} is {}", *file_rate,
           Setting{"rate"}, *options_.rate);
    fail(SourceLocation{path_},
         "the file's rate is {} Hz, but {} is {}; if the timestamps are wrong, give {} or {}",
         *file_rate, Setting{"rate"}, *options_.rate, Setting{"time_unit"},
         Setting{"time_column", "none"});
  }
  return options_.rate ? options_.rate : file_rate;
}

std::optional<StartTime> Recording::get_start_time() {
  get_channels();
  if (options_.start_time.empty()) return start_time_;
  const auto timestamp = parse_timestamp(options_.start_time);
  if (!timestamp || timestamp->interpretations || timestamp->seconds < min_unix_time)
    fail<UsageError>("{}: expected a date and time such as 2024-03-01T12:00:00Z, not {}",
                     Setting{"start_time"}, quote_for_message(options_.start_time));
  return StartTime{timestamp->seconds, false, timestamp->is_utc};
}

Signal Recording::peek_samples(std::span<const int> channels, Index count) {
  Signal initial_samples(static_cast<int>(channels.size()), {0, count});
  Index filled_count = 0;
  if (is_live()) {
    for (; filled_count < count && reader_ && reader_->peek_sample(channels[0], filled_count);
         ++filled_count)
      for (int c = 0; c < std::ssize(channels); ++c)
        *initial_samples.get_span().at(c, filled_count) =
            static_cast<float>(reader_->peek_sample(channels[c], filled_count).value_or(missing) -
                               reader_->peek_sample(channels[c], 0).value_or(0));
  } else {
    const auto reader = create_reader_();
    for (const int c : channels) reader->remove_offset(c);
    for (Index read_count = 1; read_count > 0 && filled_count < count; filled_count += read_count)
      read_count = reader->read_frames(
          channels, initial_samples.get_span().slice_frames({filled_count, count}));
  }
  initial_samples.truncate_frames(filled_count);
  return initial_samples;
}

RecordingTimes Recording::scan_times() {
  const auto timeline = std::make_shared<Timeline>();
  if (!has_timestamps_) return {timeline, get_channels()[get_selected_channels()[0]].sample_count};
  if (is_live()) return {};
  const auto reader = create_reader_();
  reader->set_timeline(timeline);
  float unused = 0;
  const SignalSpan no_channels{&unused, 0, 0, {0, limits::max_gap_samples}};
  Index sample_count = 0;
  while (const Index count = reader->read_frames({}, no_channels)) sample_count += count;
  return {timeline, sample_count};
}

std::optional<int> Recording::find_label_column() {
  if (options_.label_column == "none") return std::nullopt;
  if (!options_.label_column.empty())
    return resolve_channel_indices(path_, get_channels(), {options_.label_column})[0];
  for (int c = 0; c < std::ssize(get_channels()) && get_channels().size() > 1; ++c) {
    const std::string& name = get_channels()[c].name;
    if ((name == options_.labels.name && !std::filesystem::exists(name)) || is_label_name(name))
      return c;
  }
  return std::nullopt;
}

std::optional<std::string> Recording::find_label_path() {
  const auto column = find_label_column();
  if (column &&
      (!options_.label_column.empty() || get_channels()[*column].name == options_.labels.name))
    return std::nullopt;
  if (!options_.labels.name.empty()) return options_.labels.name;
  return is_file_ ? find_sidecar_label_file(path_, !options_.label_file.variable.empty())
                  : std::nullopt;
}

bool Recording::has_labels() { return labels_ || find_label_path() || find_label_column(); }

std::optional<int> Recording::get_label_channel() {
  return labels_ || find_label_path() ? std::nullopt : find_label_column();
}

const Labels& Recording::get_labels() {
  static const Labels channel_labels{{"event"}};
  if (labels_) return *labels_;
  if (get_label_channel()) return channel_labels;
  const auto path = find_label_path();
  if (!path)
    fail(SourceLocation{path_}, "the recording has no labels: {}give {} or {}",
         is_file_ ? "put " + get_name() + ".events.csv in its directory, or " : "",
         Setting{"labels", "FILE"}, Setting{"label_column", "NAME"});
  labels_ = std::make_shared<Labels>(read_label_file(*path, options_.labels.name.empty()));
  return *labels_;
}

Labels Recording::read_label_file(const std::string& path, bool is_sidecar) {
  LabelOptions options = options_.label_file;
  options.rate = get_rate();
  options.record = remove_gzip_suffix(path_);
  options.decimal = options_.file.decimal;
  options.sample_count = get_channels()[get_selected_channels()[0]].sample_count;
  options.date_order = options_.file.date_order;
  options.is_sidecar = is_sidecar;
  options.start_time = get_start_time();
  // BIDS counts both the events and the recording's start from the first volume.
  if (is_sidecar && path.ends_with("_events.tsv") && options.origin.empty() && options.start_time &&
      !options.start_time->has_date())
    options.origin = "clock";
  options.scan_times = [this] { return scan_times(); };
  return read_labels(path, options);
}

void Recording::set_labels(Labels labels) {
  labels_ = std::make_shared<Labels>(std::move(labels));
  has_explicit_labels_ = true;
}

void Recording::enable_intervals() {
  if (!std::exchange(options_.label_file.intervals, true) && !has_explicit_labels_) labels_.reset();
}

void Recording::set_default_classes(const std::vector<std::string>& only) {
  if (only.empty() || !get_requested_classes().empty()) return;
  options_.label_file.only = only;
  if (!has_explicit_labels_) return labels_.reset();
  if (labels_->classes == std::vector{std::string(unnamed_class)}) return;
  LabelList list({.rate = labels_->rate, .only = only}, path_);
  for (const Event& label : labels_->events)
    list.add_label(label.sample, labels_->classes.at(label.label), label.score, label.length);
  for (const Range range : labels_->ignored) list.ignore_range(range);
  set_labels(std::move(list).build_labels());
}

Recording Recording::copy_with_classes(std::vector<std::string> only) {
  Recording filtered = *this;
  reader_.reset();
  filtered.options_.label_file.only = std::move(only);
  if (!has_explicit_labels_) filtered.labels_.reset();
  return filtered;
}

Recording Recording::create_slice(Range samples) const {
  Recording sliced = *this;
  sliced.reader_.reset();
  sliced.extent_ = samples;
  return sliced;
}

}  // namespace avrflow
