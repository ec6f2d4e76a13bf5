// Reading PhysioNet's annotation files, such as NAME.atr.
#include <array>
#include <utility>

#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_list.hpp"
#include "nodes/formats/wfdb/codes.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {
namespace {

class AnnotationReader {
 public:
  AnnotationReader(InputFile& input, LabelList& list)
      : input_(input), location_(input.get_location()), list_(list) {
    for (std::size_t code = 0; code < symbols_.size(); ++code)
      symbols_[code] = code < wfdb::symbols.size() && wfdb::symbols[code] != ' '
                           ? std::string(1, wfdb::symbols[code])
                           : fmt::format("[{}]", code);
    if (const std::string path = remove_extension(location_.file) + ".hea"; is_file(path))
      header_ = read_wfdb_header(path);
  }

  void read_annotations() {
    Index time = 0;
    for (int word = read_word(); word != 0; word = read_word()) {
      const int code = word >> wfdb::interval_bits;
      const int value = word & wfdb::max_interval;
      if (code == wfdb::aux) {
        const std::string_view text =
            input_.read_bytes(value + value % 2, "a note").substr(0, value);
        text_ = text.substr(0, text.find('\0'));
      } else if (code == wfdb::skip) {
        const auto high = static_cast<std::uint32_t>(read_word());
        time += static_cast<std::int32_t>(high << 16 | read_word());
      } else if (code < wfdb::skip) {
        flush_annotation();
        time_ = time += value;
        code_ = code;
      }
    }
    flush_annotation();
    add_pending_label();
    change_rhythm(list_.options.sample_count.value_or(unbounded_end), "");
    if (input_.peek_bytes(4096).find_first_not_of('\0') != std::string_view::npos)
      fail(location_,
           "corrupt, or not a WFDB annotation file: data follows the end marker at byte {}",
           input_.get_position());
    if (!list_.options.rate) list_.options.rate = header_ ? header_->rate : resolution_;
  }

 private:
  int read_word() {
    return static_cast<int>(decode_unsigned(input_.read_bytes(2, "the annotations")));
  }

  /// Returns the number of recording samples per annotation tick. A tick is one frame of the record
  /// unless the file states a time resolution, and a signal may have several samples per frame.
  double compute_samples_per_tick() const {
    const auto rate = list_.options.rate;
    const auto tick_rate = resolution_ || !header_ ? resolution_ : header_->rate;
    if (!tick_rate) return 1;
    const double ratio = rate.value_or(header_ ? header_->rate : *tick_rate) / *tick_rate;
    return std::abs(ratio - 1) < 1e-9 ? 1 : ratio;
  }

  /// Parses a note at time 0 that holds file metadata. Returns false for any other annotation.
  bool parse_metadata_note() {
    if (code_ == wfdb::note && time_ == 0 && text_ == wfdb::all_labels_note)
      return all_are_labels_ = true;
    if (code_ != wfdb::note || time_ != 0 || !(is_in_definitions_ || text_.starts_with("## ")))
      return false;
    std::string_view text = text_;
    if (text.starts_with(wfdb::resolution_note)) {
      resolution_ = parse_double(text.substr(wfdb::resolution_note.size()));
      if (!resolution_ || !(*resolution_ > 0 && *resolution_ < 1e18))
        fail(location_,
             "corrupt: {} is not a valid time resolution; expected a rate between 0 and 1e18",
             quote_for_message(text));
    } else if (text.starts_with("## ")) {
      is_in_definitions_ = text.starts_with("## annotation type definitions");
    } else if (const auto code = parse_integer(avrflow::consume_word(text))) {
      if (*code > 0 && *code < wfdb::skip)
        symbols_[*code] = convert_to_utf8(avrflow::consume_word(text));
    }
    return true;
  }

  /// Adds the pending annotation to `list_`, once all its fields have been read.
  void flush_annotation() {
    if (code_ != 0 && !parse_metadata_note()) {
      if (!samples_per_tick_) samples_per_tick_ = compute_samples_per_tick();
      const Index sample = *samples_per_tick_ == 1
                               ? time_
                               : LabelList::round_to_sample(
                                     static_cast<double>(time_) * *samples_per_tick_, location_);
      interpret_annotation(sample);
    }
    text_.clear();
  }

  /// A label is added one annotation late, since "(" before it and ")" after it give its range.
  void interpret_annotation(Index sample) {
    const auto onset = std::exchange(onset_, std::nullopt);
    if (code_ == wfdb::wave_offset && pending_ && pending_->onset && sample >= *pending_->onset &&
        (list_.options.intervals || pending_->sample == pending_->onset)) {
      pending_->sample = *pending_->onset;
      pending_->length = sample + 1 - pending_->sample;
    }
    add_pending_label();
    if (code_ == wfdb::wave_onset) onset_ = sample;
    const bool is_bracket = code_ == wfdb::flutter_on || code_ == wfdb::flutter_off;
    if (is_bracket) list_.add_bracket(sample, code_ == wfdb::flutter_on);
    const bool is_wave_edge = code_ == wfdb::wave_onset || code_ == wfdb::wave_offset;
    const bool is_beat = code_ < std::ssize(wfdb::symbols) &&
                         wfdb::beat_symbols.find(wfdb::symbols[code_]) != std::string_view::npos;
    if (list_.options.intervals && code_ == wfdb::rhythm && text_.starts_with('('))
      change_rhythm(sample, convert_to_utf8(text_.substr(1)));
    else if (list_.is_class_requested(text_) || (all_are_labels_ && !text_.empty()))
      pending_ = {sample, convert_to_utf8(text_), onset};
    else if (is_beat || (all_are_labels_ && !is_bracket && !is_wave_edge) ||
             !list_.options.only.empty() || (list_.options.intervals && onset))
      pending_ = {sample, symbols_[code_], onset};
  }

  void add_pending_label() {
    if (pending_ && (pending_->length > 0 || !list_.options.intervals))
      list_.add_label(pending_->sample, pending_->name, 1, pending_->length);
    pending_.reset();
  }

  /// A rhythm lasts until another one starts.
  void change_rhythm(Index sample, const std::string& name) {
    if (name == rhythm_.name) return;
    if (!rhythm_.name.empty() && sample > rhythm_.sample)
      list_.add_label(rhythm_.sample, rhythm_.name, 1, sample - rhythm_.sample);
    rhythm_ = {sample, name};
  }

  struct Label {
    Index sample = 0;
    std::string name;
    std::optional<Index> onset;
    Index length = 0;
  };

  std::optional<Index> onset_;  ///< Set if the previous annotation is "(".
  std::optional<Label> pending_;
  Label rhythm_;
  InputFile& input_;
  SourceLocation location_;
  LabelList& list_;
  std::optional<WfdbHeader> header_;
  std::array<std::string, wfdb::skip> symbols_;
  std::optional<double> resolution_;
  std::optional<double> samples_per_tick_;
  bool is_in_definitions_ = false;
  bool all_are_labels_ = false;
  int code_ = 0;
  Index time_ = 0;
  std::string text_;
};

}  // namespace

void read_wfdb_annotations(InputFile& input, LabelList& list) {
  AnnotationReader(input, list).read_annotations();
}

}  // namespace avrflow
