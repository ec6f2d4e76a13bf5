#include "nodes/sinks/tap.hpp"

#include "nodes/contract/job.hpp"
#include "nodes/contract/timeline.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow {

template <class Action>
void Tap::use_writer(Action action) {
  try {
    if (writer_) action();
  } catch (const BrokenPipe&) {
    if (!has_other_results_) throw;
    writer_ = nullptr;
  }
}

Shape Tap::prepare(const Context& context) {
  has_other_results_ = context.job.file_count + context.job.has_outputs > 1;
  clock_ = context.in[0].clock;
  has_intervals_ = context.in[0].has_intervals;
  use_writer([&] { writer_->begin_recording(context.in[0], context.record); });
  return {};
}

std::span<const Event> Tap::list_ended_intervals(const Tick& tick) {
  intervals_.clear();
  if (writer_ && writer_->includes_starts)
    intervals_.assign(tick.in[0].events.begin(), tick.in[0].events.end());
  std::ranges::copy_if(
      tick.in[0].intervals, std::back_inserter(intervals_),
      [&](const Event& interval) { return interval.get_end() <= tick.frames.end; });
  std::ranges::sort(intervals_, {}, [](const Event& event) {
    return std::tuple(event.get_end(), event.sample, event.label, event.score);
  });
  return intervals_;
}

void Tap::process(const Tick& tick) {
  Input input = tick.in[0];
  if (has_intervals_) input.events = list_ended_intervals(tick);
  if (clock_.timeline && clock_.timeline->has_skips()) {
    events_.assign(input.events.begin(), input.events.end());
    ignored_.assign(input.ignored.begin(), input.ignored.end());
    for (Event& event : events_) {
      const Index last_sample = clock_.get_sample(event.get_end() - 1);
      event.sample = clock_.get_sample(event.sample);
      if (has_intervals_ && event.length > 0) event.length = last_sample + 1 - event.sample;
    }
    for (Range& range : ignored_)
      range = {clock_.get_sample(range.begin), clock_.get_sample(range.end)};
    input.events = events_;
    input.ignored = ignored_;
  }
  use_writer([&] { writer_->write_block(input); });
}

void Tap::flush_output() {
  use_writer([&] { writer_->flush_output(); });
}

}  // namespace avrflow
