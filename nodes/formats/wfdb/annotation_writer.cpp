// Writing PhysioNet's annotation files, such as NAME.atr.
#include "nodes/formats/encoders.hpp"
#include "nodes/formats/labels/label_list.hpp"
#include "nodes/formats/wfdb/codes.hpp"

namespace avrflow {
namespace {

constexpr std::size_t max_note_size = 255;

bool is_symbol(std::string_view name, std::string_view symbols) {
  return name.size() == 1 && symbols.find(name) != std::string_view::npos;
}

class AnnotationEncoder : public Encoder {
 public:
  AnnotationEncoder(OutputFile& file, const WriteOptions& options)
      : file_(file), keeps_ignored_(options.is_label_output), has_ends_(options.has_end_column) {}

  void begin_recording(const StreamType& type, const std::string& /*record*/) override {
    has_ends_ |= type.has_intervals;
    classes_ = type.names;
    if (classes_ == std::vector{std::string(unnamed_class)}) classes_ = {"N"};
    for (const std::string& name : classes_)
      if (name.size() > max_note_size)
        fail("a WFDB annotation's class name is limited to {} bytes, but one has {}", max_note_size,
             name.size());
    if (type.clock.rate)
      write_annotation(0, wfdb::note, fmt::format("{}{}", wfdb::resolution_note, *type.clock.rate));
    if (!std::ranges::all_of(classes_,
                             [](auto& name) { return is_symbol(name, wfdb::beat_symbols); }))
      write_annotation(0, wfdb::note, wfdb::all_labels_note);
  }

  void write_block(const Input& block) override {
    auto event = block.events.begin();
    const auto write_events_before = [&](Index end) {
      for (; event != block.events.end() && event->sample < end; ++event) write_event(*event);
    };
    for (const Range range : keeps_ignored_ ? block.ignored : std::span<const Range>()) {
      write_events_before(range.begin);
      close_range_before(range.begin - 1);
      if (!ignored_end_) write_annotation(range.begin, wfdb::flutter_on);
      ignored_end_ = std::max(ignored_end_.value_or(0), range.end);
    }
    write_events_before(std::numeric_limits<Index>::max());
  }

  void publish_partial(OutputFile& file) override {
    file.publish_partial(encode_little_endian(0, 2));
  }

  void finish_file(const std::string& /*suffix*/) override {
    // A range that is never closed extends to the end of the recording.
    close_range_before(unbounded_end - 1);
    write_word(0, 0);
  }

 private:
  void write_word(int code, Index value) {
    file_.write_bytes(encode_little_endian(code << wfdb::interval_bits | value, 2));
  }

  void write_annotation(Index sample, int code, std::string_view text = {}) {
    while (sample < time_ || sample - time_ > wfdb::max_interval) {
      const Index step = std::clamp<Index>(sample - time_, -0x7fffffff, 0x7fffffff);
      write_word(wfdb::skip, 0);
      file_.write_bytes(encode_little_endian(step >> 16, 2) + encode_little_endian(step, 2));
      time_ += step;
    }
    write_word(code, sample - time_);
    time_ = sample;
    if (text.empty()) return;
    write_word(wfdb::aux, std::ssize(text));
    file_.write_bytes(text);
    if (text.size() % 2 == 1) file_.write_bytes(encode_little_endian(0, 1));
  }

  /// An ignored range arrives in parts, so it is closed only once a later `sample` is seen.
  void close_range_before(Index sample) {
    if (!ignored_end_ || *ignored_end_ > sample) return;
    write_annotation(*ignored_end_ - 1, wfdb::flutter_off);
    ignored_end_.reset();
  }

  /// A class without a WFDB symbol is written as a normal beat, with its name as a note.
  void write_event(const Event& event) {
    close_range_before(event.sample);
    const std::string& name = classes_.at(event.label);
    const bool is_interval = has_ends_ && event.length > 0;
    if (is_interval) write_annotation(event.sample, wfdb::wave_onset);
    if (is_symbol(name, wfdb::symbols) && !is_symbol(name, " \"[]()"))
      write_annotation(event.sample, static_cast<int>(wfdb::symbols.find(name)));
    else
      write_annotation(event.sample, wfdb::normal, name);
    if (is_interval) write_annotation(event.get_end() - 1, wfdb::wave_offset);
  }

  OutputFile& file_;
  bool keeps_ignored_;
  bool has_ends_;
  std::vector<std::string> classes_;
  std::optional<Index> ignored_end_;  ///< The end of the open ignored range.
  Index time_ = 0;
};

}  // namespace

EncoderPtr create_annotation_encoder(OutputFile& file, const WriteOptions& options) {
  return std::make_unique<AnnotationEncoder>(file, options);
}

}  // namespace avrflow
