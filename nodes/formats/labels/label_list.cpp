#include "nodes/formats/labels/label_list.hpp"

#include <tuple>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/index.hpp"
#include "nodes/formats/table/layout/cells.hpp"

namespace avrflow {
namespace {

/// Matches MNE's names for rejected ranges, such as "BAD_move" or "bad blink".
bool is_bad_class(std::string_view name) {
  return convert_to_lowercase(name.substr(0, name.find_first_of("_ -/"))) == "bad";
}

bool is_background_class(std::string_view name) {
  return is_one_of(convert_to_lowercase(name),
                   {"background", "bg", "silence", "none", "unlabeled", "unlabelled"});
}

}  // namespace

bool is_ignored_class(std::string_view name) {
  return is_one_of(convert_to_lowercase(name), {ignored_name, "ignore"});
}

void add_ranges(std::vector<Range>& ranges, std::span<const Range> new_ranges) {
  for (const Range range : new_ranges)
    if (!range.empty()) add_range(ranges, range);
}

LabelList::LabelList(LabelOptions label_options, std::string file)
    : options(std::move(label_options)), file_(std::move(file)) {
  options.unit = convert_to_lowercase(options.unit);
  if (!is_one_of(options.unit, {"", "samples"}) && !parse_time_unit(options.unit))
    fail<UsageError>("{} must be samples, seconds or another time unit such as ms, not {}",
                     Setting{"label_unit"}, quote_for_message(options.unit));
  if (!is_one_of(options.origin, {"", "start", "clock"}))
    fail<UsageError>("{} must be start or clock, not {}", Setting{"label_origin"},
                     quote_for_message(options.origin));
}

bool LabelList::is_class_requested(std::string_view name) const {
  return std::ranges::find(options.only, name) != options.only.end();
}

void LabelList::add_label(Index sample, std::string_view name, float score, Index length) {
  if (name.empty()) name = unnamed_class;
  if (name != "+") earliest_sample_ = std::min(earliest_sample_, sample);
  auto match = classes_.find(name);
  if (match == classes_.end()) match = classes_.emplace(name, classes_.size()).first;
  if (options.only.empty() || is_class_requested(name))
    labels_.events.push_back({sample, score, match->second, 0, length});
}

void LabelList::add_range(Index begin, std::optional<Index> end, std::string_view name,
                          float score) {
  const bool is_range = end > begin;
  const Index length = is_range ? std::clamp(*end, -unbounded_end, unbounded_end) -
                                      std::clamp(begin, -unbounded_end, unbounded_end)
                                : 0;
  // MNE adds these annotations where recordings were concatenated.
  const bool is_boundary = is_one_of(name, {"BAD boundary", "EDGE boundary"});
  if (is_ignored_class(name) || (is_range && is_bad_class(name) && !is_class_requested(name)))
    ignore_range({begin, end.value_or(begin)});
  else if (((is_range && is_background_class(name)) || is_boundary) && !is_class_requested(name))
    ++background_counts_[std::string(name)];
  else if (is_range && name.empty())
    unnamed_ranges_.push_back({begin, score, 0, 0, length});
  else
    add_label(begin, name, score, length);
}

Index LabelList::round_to_sample(double sample, const SourceLocation& location) {
  if (!(std::abs(sample) < 0x1p62))
    fail(location,
         "label sample index {} is out of range: expected a finite value with magnitude below 2^62",
         sample);
  return std::llround(sample);
}

void LabelList::add_bracket(Index sample, bool is_opening) {
  if (is_opening) {
    open_bracket_sample_ = open_bracket_sample_.value_or(sample);
    return;
  }
  if (open_bracket_sample_ || sample <= earliest_sample_)
    ignore_range({open_bracket_sample_.value_or(0), sample + 1});
  open_bracket_sample_.reset();
}

double LabelList::get_rate() const {
  if (!options.rate)
    fail<UsageError>(SourceLocation{file_},
                     "the labels are in seconds, but the sample rate is unknown; specify {}",
                     Setting{"rate"});
  return *options.rate;
}

Labels LabelList::build_labels() && {
  if (std::ssize(classes_) > classes_.contains(unnamed_class) && !unnamed_ranges_.empty() &&
      !is_class_requested(unnamed_class))
    background_counts_[""] = std::ssize(unnamed_ranges_);
  else
    for (const Event& event : unnamed_ranges_)
      add_label(event.sample, "", event.score, event.length);
  for (const auto& [name, count] : background_counts_)
    emit_warning(fmt::format(
        "{}: {} label{} of class {} read as background; if they are events, name the class in {}{}",
        file_, count, count == 1 ? "" : "s", quote_for_message(name), Setting{"only"},
        name.empty() ? ", as event" : ""));
  std::vector<std::string> class_names;
  for (const auto& [name, class_index] : classes_) class_names.push_back(name);
  if (labels_.events.empty() && !class_names.empty())
    emit_warning(fmt::format("{}: {} excludes every label; the file's classes are {}", file_,
                             Setting{"only"}, join_names(class_names)));
  auto& classes = labels_.classes = options.only.empty() ? class_names : options.only;
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  if (classes.empty()) classes.emplace_back(unnamed_class);

  std::vector<int> sorted_indices(classes_.size());
  for (const auto& [name, class_index] : classes_)
    sorted_indices[class_index] =
        static_cast<int>(std::ranges::lower_bound(classes, name) - classes.begin());
  auto& events = labels_.events;
  for (Event& event : events) event.label = sorted_indices[event.label];
  // Among duplicates, the longest label is kept, and then that with the highest score.
  std::ranges::sort(events, {},
                    [](auto& e) { return std::tuple(e.sample, e.label, -e.length, -e.score); });
  const auto is_duplicate = [](auto& a, auto& b) {
    return a.sample == b.sample && a.label == b.label;
  };
  if (!options.keep_duplicates)
    events.erase(std::unique(events.begin(), events.end(), is_duplicate), events.end());
  if (open_bracket_sample_) ignore_range({*open_bracket_sample_, unbounded_end});
  std::ranges::sort(ignored_, {}, &Range::begin);
  add_ranges(labels_.ignored, ignored_);
  labels_.rate = options.rate;
  return std::move(labels_);
}

}  // namespace avrflow
