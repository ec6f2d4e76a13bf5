// A progress line on stderr, shown only on a terminal.
#pragma once

#include <chrono>
#include <mutex>

#include "nodes/contract/job.hpp"
#include "nodes/formats/writer.hpp"

namespace avrflow::cli {

bool is_stderr_terminal();

/// Erases the line so that other text can be written. The next update redraws it.
void clear_progress_line();

/// Call before streaming results to stdout. Disables the progress line if stdout is a pipe or a
/// terminal, since the results may appear on the same screen.
void suppress_progress_for_stdout();

/// Draws the progress line, starting 0.3 s into the run. Updates may come from any thread. As a
/// Writer it receives the running counts of an `avr` node.
class ProgressDisplay : public Writer {
 public:
  ~ProgressDisplay() override;

  /// Sets the total number of samples that the run will read.
  void set_expected_sample_count(Index sample_count) { expected_sample_count_ = sample_count; }
  void add_samples_read(Index sample_count);
  /// Replaces add_samples_read for an archive.
  void update_recording_progress(Index finished_count, Index total_count);
  void update_training_progress(const Progress& progress);

  void begin_recording(const StreamType& type, const std::string& record) override;
  void write_block(const Input& block) override;
  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}

 private:
  using SteadyClock = std::chrono::steady_clock;

  /// Returns the elapsed seconds if a redraw is due, and schedules the next redraw.
  std::optional<double> poll_redraw_timer();

  std::mutex mutex_;
  SteadyClock::time_point start_time_ = SteadyClock::now();
  double next_redraw_seconds_ = 0.3;
  Index expected_sample_count_ = 0;
  Index sample_count_ = 0;
  std::size_t column_count_ = 0;
  std::string risk_text_;
  std::optional<std::pair<Index, SteadyClock::time_point>> first_step_;
  Index last_step_ = 0;
  double validation_risk_ = NAN;
};

}  // namespace avrflow::cli
