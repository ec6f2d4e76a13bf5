#include "apps/cli/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodes/math/risk/risk.hpp"

namespace avrflow::cli {
namespace {

constexpr double redraw_interval_seconds = 0.1;

struct {
  std::mutex mutex;
  bool is_visible = false;
  bool is_suppressed = false;
} progress_line;

void draw_progress_line(std::string text) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // Truncate to the terminal width, since a carriage return cannot overwrite a wrapped line.
  text = text.substr(0, (size.ws_col ? size.ws_col : 80) - 1);
  const std::scoped_lock lock(progress_line.mutex);
  if (progress_line.is_suppressed) return;
  std::fputs(("\r" + text + "\x1b[K").c_str(), stderr);
  progress_line.is_visible = true;
}

std::string format_progress_bar(double fraction) {
  constexpr int width = 16;
  fraction = std::clamp(fraction, 0.0, 1.0);
  return fmt::format("[{:{}}] {:3.0f}%", std::string(static_cast<int>(fraction * width), '='),
                     width, std::floor(100 * fraction));
}

std::string format_remaining_time(double seconds) {
  const long rounded_seconds = std::lround(std::ceil(std::clamp(seconds, 0.0, 1e7)));
  return fmt::format("{}:{:02} left", rounded_seconds / 60, rounded_seconds % 60);
}

std::string format_with_si_prefix(double count) {
  for (const auto& [unit, prefix] : {std::pair{1e9, 'G'}, {1e6, 'M'}, {1e3, 'k'}})
    if (count >= unit) return fmt::format("{:.1f}{}", count / unit, prefix);
  return fmt::format("{:.0f}", count);
}

}  // namespace

bool is_stderr_terminal() {
  const char* const type = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(type && std::string_view(type) == "dumb");
}

void clear_progress_line() {
  const std::scoped_lock lock(progress_line.mutex);
  if (progress_line.is_visible) std::fputs("\r\x1b[K", stderr);
  progress_line.is_visible = false;
}

void suppress_progress_for_stdout() {
  struct stat stdout_status {};
  fstat(STDOUT_FILENO, &stdout_status);
  if (!S_ISFIFO(stdout_status.st_mode) && !isatty(STDOUT_FILENO)) return;
  clear_progress_line();
  const std::scoped_lock lock(progress_line.mutex);
  progress_line.is_suppressed = true;
}

ProgressDisplay::~ProgressDisplay() { clear_progress_line(); }

std::optional<double> ProgressDisplay::poll_redraw_timer() {
  const double now = std::chrono::duration<double>(SteadyClock::now() - start_time_).count();
  if (now < next_redraw_seconds_) return std::nullopt;
  next_redraw_seconds_ = now + redraw_interval_seconds;
  return now;
}

void ProgressDisplay::add_samples_read(Index sample_count) {
  const std::scoped_lock lock(mutex_);
  const auto read_count = static_cast<double>(sample_count_ += sample_count);
  const auto seconds = first_step_ || sample_count_ == 0 ? std::nullopt : poll_redraw_timer();
  if (!seconds) return;
  const double rate = read_count / *seconds;
  if (!risk_text_.empty())
    return draw_progress_line(
        fmt::format("{}  {} samples", risk_text_, format_with_si_prefix(read_count)));
  const std::string text = fmt::format("{} samples  {}/s", format_with_si_prefix(read_count),
                                       format_with_si_prefix(rate));
  const auto total_count = static_cast<double>(expected_sample_count_);
  draw_progress_line(expected_sample_count_
                         ? fmt::format("{}  {}  {}", format_progress_bar(read_count / total_count),
                                       text,
                                       format_remaining_time((total_count - read_count) / rate))
                         : text);
}

void ProgressDisplay::update_recording_progress(Index finished_count, Index total_count) {
  const std::scoped_lock lock(mutex_);
  const double fraction = compute_ratio(static_cast<double>(finished_count), total_count);
  if (const auto seconds = poll_redraw_timer())
    draw_progress_line(fmt::format("{}  {} of {} recordings  {}", format_progress_bar(fraction),
                                   finished_count, total_count,
                                   format_remaining_time(*seconds / fraction - *seconds)));
}

void ProgressDisplay::update_training_progress(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  // Estimate the remaining time from this network's steps only, excluding those before --resume.
  if (!first_step_ || progress.step <= last_step_)
    first_step_ = {progress.step, SteadyClock::now()};
  last_step_ = progress.step;
  if (!std::isnan(progress.validation_risk)) validation_risk_ = progress.validation_risk;
  if (progress.step == progress.step_count) return clear_progress_line();
  if (!poll_redraw_timer()) return;

  std::string text = fmt::format("loss {:.4f}", progress.loss);
  if (!std::isnan(validation_risk_))
    text += fmt::format("  validation risk {:.4f}", validation_risk_);
  if (!progress.trial.empty())
    return draw_progress_line(fmt::format("held-out folds: {}  {}", progress.trial, text));
  if (progress.step_count == 0)
    return draw_progress_line(fmt::format("step {}  {}", progress.step, text));
  const std::chrono::duration<double> elapsed = SteadyClock::now() - first_step_->second;
  if (const Index step_count = progress.step - first_step_->first; step_count > 0)
    text += "  " + format_remaining_time(compute_ratio(elapsed.count(), step_count) *
                                         (progress.step_count - progress.step));
  draw_progress_line(format_progress_bar(compute_ratio(progress.step, progress.step_count)) + "  " +
                     text);
}

void ProgressDisplay::begin_recording(const StreamType& type, const std::string& /*record*/) {
  column_count_ = type.names.size();
}

void ProgressDisplay::write_block(const Input& block) {
  if (block.records.empty()) return;
  const auto row = block.records.last(column_count_).subspan(1);
  const Counts counts = Counts::parse_row(row);
  const double risk =
      row[std::ranges::find(Counts::get_field_names(), "avr") - Counts::get_field_names().begin()];
  const std::scoped_lock lock(mutex_);
  if (counts.get_label_count() > 0)
    risk_text_ =
        fmt::format("AVR {:.4f}  {} labels  {} missed  {} false", risk, counts.get_label_count(),
                    counts.misses, counts.false_alarms + counts.multiples);
}

}  // namespace avrflow::cli
