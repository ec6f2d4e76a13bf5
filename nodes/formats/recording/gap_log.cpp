#include "nodes/formats/recording/gap_log.hpp"

#include <utility>
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/contract/index.hpp"
#include "nodes/math/dsp/gaps.hpp"

namespace avrflow {
namespace {

constexpr Index max_listed_count = 30;

const char* get_plural_suffix(Index count) { return count == 1 ? "" : "s"; }

}  // namespace

void GapLog::RangeList::add_range(Range range) {
  if (range.begin > last_range.end || range.end < last_range.begin) {
    last_range = {range.begin, range.begin};
    if (++range_count <= max_listed_count) first_ranges.emplace_back();
  }
  sample_count -= last_range.size();
  last_range = {std::min(last_range.begin, range.begin), std::max(last_range.end, range.end)};
  sample_count += last_range.size();
  if (range_count <= max_listed_count) first_ranges.back() = last_range;
}

std::string GapLog::RangeList::format_ranges() const {
  std::vector<std::string> texts;
  for (const Range range : first_ranges)
    texts.push_back(range.size() == 1 ? std::to_string(range.begin)
                                      : fmt::format("{} to {}", range.begin, range.end - 1));
  return join_names(texts) + (range_count > max_listed_count ? " and later" : "");
}

void GapLog::add_missing(Range samples) {
  missing_.add_range(samples);
  const Range gap = missing_.last_range;
  if (!is_live_ || gap.size() <= max_interpolated_length ||
      std::exchange(announced_gap_count_, missing_.range_count) == missing_.range_count)
    return;
  // After the first few, at most one warning a second, so that they do not flood the terminal.
  const auto now = std::chrono::steady_clock::now();
  if (missing_.range_count > max_listed_count && now < last_warning_time_ + std::chrono::seconds(1))
    return;
  last_warning_time_ = now;
  emit_warning(fmt::format("{}: a gap starts at sample {}", path_, gap.begin), false);
}

void GapLog::scan_block(SignalView signal, Index sample_offset, std::vector<Range>& ignored) {
  for (int c = 0; c < signal.channels; ++c)
    for (Range gap = find_next_gap(signal[c]); !gap.empty();
         gap = find_next_gap(signal[c], gap.end)) {
      changes_.emplace_back(signal.range.begin + gap.begin, 1);
      changes_.emplace_back(signal.range.begin + gap.end, -1);
    }
  std::ranges::sort(changes_);
  int missing_count = 0;
  Index previous_frame = 0;
  for (const auto& [frame, change] : changes_) {
    if (missing_count > 0 && previous_frame < frame)
      add_missing({previous_frame + sample_offset, frame + sample_offset});
    missing_count += change;
    previous_frame = frame;
  }
  changes_.clear();
  for (Range gap = find_next_all_missing_range(signal, signal.range.begin); !gap.empty();
       gap = find_next_all_missing_range(signal, gap.end)) {
    if (gap.begin != all_missing_range_.end) all_missing_range_ = {gap.begin, gap.begin};
    const Index begin =
        all_missing_range_.size() > max_interpolated_length ? gap.begin : all_missing_range_.begin;
    all_missing_range_.end = gap.end;
    if (all_missing_range_.size() > max_interpolated_length) add_range(ignored, {begin, gap.end});
  }
}

void GapLog::report_gaps(const std::vector<std::string>& channel_names) const {
  for (const auto& [key, list] : faults_) {
    const auto [channel, type] = key;
    const bool is_overload = type == Fault::Type::overload;
    emit_warning(fmt::format(
        "{}: {}{} {}{} read as missing, at {}{}", path_,
        channel_names.size() > 1 ? "in channel " + channel_names[channel] + ", " : "",
        list.range_count,
        is_overload                  ? "overload"
        : type == Fault::Type::stuck ? "stuck-sensor run"
                                     : "zero-filled dropout",
        list.range_count == 1 ? " is" : "s are", list.format_ranges(),
        is_overload
            ? ""
            : fmt::format("; if these samples are valid, give {}", Setting{"keep_constant"})));
  }
  if (missing_.range_count == 0) return;
  emit_warning(fmt::format("{}: {} missing sample{} in {} gap{}, at {}", path_,
                           missing_.sample_count, get_plural_suffix(missing_.sample_count),
                           missing_.range_count, get_plural_suffix(missing_.range_count),
                           missing_.format_ranges()));
}

}  // namespace avrflow
