// Reads the annotations of EDF+ and BDF+, and BDF's triggers.
#include <utility>
#include "nodes/formats/edf/edf_file.hpp"
#include "nodes/formats/labels/label_clock.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {

namespace {

/// Removes the text up to and including `delimiter`, and returns the part before it.
std::string_view consume_until(std::string_view& text, char delimiter) {
  const std::string_view part = text.substr(0, text.find(delimiter));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

/// Calls `callback` with each annotation's onset, duration and text, and the onset of the file's
/// first sample, until it returns false. Annotations are stored in lists: "+onset", optionally byte
/// 21 and a duration, then texts that each end in byte 20.
template <class Take>
void visit_annotations(EdfFile& file, Take callback) {
  std::optional<double> start;
  while (const auto record =
             file.annotation_signals.empty() ? std::nullopt : file.read_next_record()) {
    // A file without signals has no first sample, and its first list may have any onset.
    if (!start) start = file.signals.empty() ? 0 : file.parse_onset(*record);
    for (const EdfSignal& signal : file.annotation_signals)
      for (std::string_view lists = file.get_signal_bytes(signal, *record); !lists.empty();) {
        std::string_view list = consume_until(lists, '\0');
        if (list.empty()) continue;
        std::string_view times = consume_until(list, '\x14');
        const double onset = file.parse_seconds(consume_until(times, '\x15'));
        const double duration = times.empty() ? 0 : file.parse_seconds(times);
        while (!list.empty())
          if (const auto text = trim_whitespace(consume_until(list, '\x14'));
              !text.empty() && !callback(onset, duration, text, *start))
            return;
      }
  }
}

/// Calls `callback` as `visit_annotations` does, wherever the trigger code rises, as in MNE's
/// find_events.
template <class Take>
void visit_triggers(EdfFile& file, const EdfSignal& status, Take callback) {
  std::optional<std::uint64_t> previous_code;
  std::optional<double> start;
  for (Index index = 0; const auto record = file.read_next_record(); ++index) {
    const double onset =
        file.annotation_signals.empty() ? index * file.duration : file.parse_onset(*record);
    if (!start) start = onset;
    for (Index i = 0; i < status.samples_per_record; ++i) {
      // The third byte has the amplifier's state.
      const std::uint64_t code = decode_unsigned(record->substr(status.offset + 3 * i, 2));
      if (code > std::exchange(previous_code, code).value_or(code))
        callback(onset + file.duration * i / status.samples_per_record, 0, std::to_string(code),
                 *start);
    }
  }
}

bool has_annotation_text(const std::string& path) {
  EdfFile file(std::make_unique<InputFile>(path));
  bool has_annotation = false;
  visit_annotations(file, [&](auto&&... /*annotation*/) { return !(has_annotation = true); });
  return has_annotation;
}

/// Annotations take precedence over triggers, unless `request` is Status.
const EdfSignal* select_status_signal(const EdfFile& file, const std::string& request) {
  const EdfSignal* const status = file.find_status_signal();
  if (!request.empty() && (request != "Status" || !status))
    fail<UsageError>(file.get_location(), "{}: expected Status, for a BDF file with that channel",
                     Setting{"label_variable"});
  const bool has_annotations =
      !file.annotation_signals.empty() &&
      (!status || file.is_live() || has_annotation_text(file.get_location().file));
  if (!has_annotations && !status)
    fail(
        file.get_location(),
        "the file has no annotations; expected an EDF+ or BDF+ annotation signal, or BDF's Status");
  return has_annotations && request.empty() ? nullptr : status;
}

}  // namespace

void read_edf_annotations(InputPtr input, LabelList& list) {
  EdfFile file(std::move(input));
  const SourceLocation location = file.get_location();
  const EdfSignal* const status = select_status_signal(file, list.options.variable);
  if (!list.options.rate && !file.signals.empty())
    if (const double rate = static_cast<double>(file.signals[0].samples_per_record) / file.duration;
        is_valid_rate(rate))
      list.options.rate = rate;
  // Use absolute times if the recording also has a date, else times from the file's start.
  const bool has_absolute_times = file.start_time >= min_unix_time && list.options.start_time &&
                                  list.options.start_time->has_date() &&
                                  list.options.origin != "start";
  std::vector<double> times;
  std::vector<std::pair<double, std::string>> annotations;
  const auto add_annotation = [&](double onset, double duration, std::string_view text,
                                  double first_onset) {
    times.push_back(has_absolute_times ? *file.start_time + onset : onset - first_onset);
    annotations.emplace_back(duration, convert_to_utf8(text));
    return true;
  };
  status ? visit_triggers(file, *status, add_annotation) : visit_annotations(file, add_annotation);
  if (times.empty()) return;
  const LabelClock clock(
      list, times, has_absolute_times ? LabelClock::TimeBase::unknown : LabelClock::TimeBase::start,
      location);
  for (std::size_t i = 0; i < times.size(); ++i)
    list.add_range(clock.find_sample(times[i], location),
                   clock.find_sample(times[i] + annotations[i].first, location),
                   annotations[i].second);
}

bool has_edf_annotations(const std::string& path) {
  return EdfFile(std::make_unique<InputFile>(path)).find_status_signal() ||
         has_annotation_text(path);
}

}  // namespace avrflow
