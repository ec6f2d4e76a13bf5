#include "nodes/formats/table/time/table_clock.hpp"

#include <cmath>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {
namespace {

/// Bursts further apart than this are separate acquisitions with real gaps between them.
constexpr double max_burst_seconds = 2;

class ClockMeasurer {
 public:
  ClockMeasurer(TextTable& table, const ReadOptions& options)
      : table_(table),
        options_(options),
        nominal_rate_(table.get_metadata().rate ? table.get_metadata().rate : options.rate) {}

  TableClock measure_table_clock(std::vector<TimeAxis> time_axes,
                                 std::optional<std::size_t> counter_column) {
    if (!options_.time_unit.empty() && options_.time_unit != "samples" &&
        !parse_time_unit(options_.time_unit))
      fail<UsageError>("{} must be s, ms, us, ns, min, h, days or samples, not {}",
                       Setting{"time_unit"}, quote_for_message(options_.time_unit));
    measure_axes(time_axes);
    TableClock clock{table_.get_metadata().rate};
    clock.start_time = table_.get_metadata().start_time;
    const bool is_measured = !time_axes.empty() && time_axes[0].interval;
    if (is_measured) drop_partial_row(time_axes[0]);
    if (is_measured && time_axes[0].unit) {
      clock.rate = choose_rate(time_axes);
      const double step = 1 / (*clock.rate * *time_axes[0].unit);
      // Non-uniform times that contradict the declared rate are send times, not sample times.
      if (time_axes[0].interval->is_uniform || std::abs(step / time_axes[0].interval->step - 1) <
                                                   0.02 + time_axes[0].interval->relative_error)
        clock.time_axis = time_axes[0];
      else
        emit_warning(
            fmt::format("{}the non-uniform times imply {:.4g} Hz, but the rows are read at {} Hz",
                        table_.get_file_location().format_prefix(),
                        1 / (time_axes[0].interval->step * *time_axes[0].unit), *clock.rate));
      time_axes[0].interval->step = step;
      clock.start_time = find_start_time(time_axes[0]);
    } else if (is_measured && !nominal_rate_ && options_.time_unit.empty()) {
      emit_warning(fmt::format(
          "{}the times in column {} have no unit, so the rate is unknown; specify {} or {}",
          table_.get_file_location().format_prefix(), time_axes[0].column + 1, Setting{"time_unit"},
          Setting{"rate"}));
    }
    if (counter_column && !(is_measured && time_axes[0].interval->is_uniform))
      clock.gap_axis = TimeAxis{*counter_column, true, false, {}, SamplingInterval()};
    else if (!time_axes.empty())
      clock.gap_axis = time_axes[0];
    if (clock.time_axis && !clock.gap_axis->is_counter && !time_axes[0].interval->is_uniform &&
        time_axes[0].interval->jitter > 2)
      emit_warning(fmt::format("{}the times {}; the rows are read as uniformly sampled at {} Hz",
                               table_.get_file_location().format_prefix(),
                               time_axes[0].is_bursty ? "occur in bursts" : "are non-uniform",
                               clock.rate.value_or(0)));
    return clock;
  }

 private:
  std::vector<double> peek_times(const TimeAxis& axis, std::size_t max_count) {
    return table_.peek_times(axis.column, max_count, axis.date_column);
  }

  /// The unit in seconds. Without other evidence, only fractional times are assumed to be seconds.
  std::optional<double> infer_unit(const TimeAxis& axis, const SamplingInterval& interval,
                                   std::span<const double> times) {
    if (axis.has_timestamps) return 1;
    if (!options_.time_unit.empty()) return parse_time_unit(options_.time_unit);
    if (const auto unit = find_header_time_unit(table_, axis.column)) return unit;
    if (table_.get_metadata().time_unit) return table_.get_metadata().time_unit;
    // The first row of a pipe may be truncated.
    const double time =
        *std::ranges::find_if(times.subspan(1), [](double t) { return !std::isnan(t); });
    if (const auto unit = infer_epoch_unit(time)) return unit;
    for (const double unit : {1.0, 1e-3, 1e-6, 1e-9})
      if (nominal_rate_ && std::abs(interval.step * unit * *nominal_rate_ - 1) < 0.25) return unit;
    const std::string name = convert_to_lowercase(table_.get_column_name(axis.column));
    const bool is_spreadsheet_date = time > 3e4 && time < 6e4 && !name.empty();
    const bool has_fractions =
        std::ranges::any_of(times, [](double t) { return std::abs(t - std::rint(t)) > 0; });
    if (name == "x_value" || (interval.step < 1 && has_fractions && !is_spreadsheet_date)) return 1;
    return std::nullopt;
  }

  /// Recurring pauses are either gaps or intervals between bursts. The nominal rate decides.
  void measure_axis(TimeAxis& axis, std::size_t row_count) {
    const std::vector<double> times = peek_times(axis, row_count);
    axis.interval = estimate_sampling_interval(times);
    if (!axis.interval) return;
    axis.unit = infer_unit(axis, *axis.interval, times);
    const auto bursts = measure_bursts(times);
    axis.is_bursty = false;
    if (!bursts || bursts->step < 1.25 * axis.interval->step) return;
    const auto unit = infer_unit(axis, *bursts, times);
    if (nominal_rate_ && (unit || axis.unit)) {
      const auto get_mismatch = [&](const SamplingInterval& interval,
                                    std::optional<double> seconds) {
        return seconds ? std::abs(std::log(interval.step * *seconds * *nominal_rate_)) : HUGE_VAL;
      };
      axis.is_bursty = get_mismatch(*bursts, unit) < get_mismatch(*axis.interval, axis.unit);
    } else {
      axis.is_bursty = bursts->step > 3 * axis.interval->step &&
                       bursts->jitter * bursts->step * unit.value_or(0) <= max_burst_seconds;
    }
    if (axis.is_bursty) std::tie(axis.interval, axis.unit) = std::pair(bursts, unit);
  }

  /// Measures `axes`, and sorts them with the most uniform first.
  void measure_axes(std::vector<TimeAxis>& axes) {
    const auto get_irregularity_rank = [](const TimeAxis& axis) {
      return std::tuple(!axis.interval, !axis.unit, axis.interval ? axis.interval->jitter : 0,
                        axis.column);
    };
    for (std::size_t row_count = 8; !axes.empty(); row_count += row_count / 4) {
      for (TimeAxis& axis : axes) measure_axis(axis, row_count);
      std::ranges::sort(axes, {}, get_irregularity_rank);
      if (row_count > 4096 || !table_.peek_row(row_count - 1)) return;
      const auto& interval = axes[0].interval;
      if (!interval) continue;
      const double seconds = static_cast<double>(row_count) *
                             (axes[0].unit ? interval->step * *axes[0].unit : 1.0 / 64);
      if ((seconds >= 1 && interval->relative_error < 1e-4) ||
          (seconds >= 4 && interval->relative_error < 1e-2))
        return;
    }
  }

  /// A pipe that is opened in the middle of a line starts with a truncated time.
  void drop_partial_row(const TimeAxis& axis) {
    if (!table_.is_live() || !table_.get_column_names().empty() || !axis.interval->is_uniform)
      return;
    const std::vector<double> times = peek_times(axis, 2);
    if (std::abs(times[1] - times[0]) <= axis.interval->max_step) return;
    emit_warning(table_.drop_first_row().format_prefix() +
                 "this line appears to be truncated, and is skipped");
  }

  /// Precedence: a uniform time column, then the file's declared rate, then `options_.rate`.
  double choose_rate(std::span<const TimeAxis> time_axes) {
    const TimeAxis& time_axis = time_axes[0];
    const bool is_uniform = time_axis.interval->is_uniform;
    const double measured_rate = 1 / (time_axis.interval->step * *time_axis.unit);
    if (!is_valid_rate(measured_rate))
      fail(table_.get_file_location(),
           "the times imply a sample rate of {} Hz; expected 1e-9 to 1e15 Hz", measured_rate);
    for (const TimeAxis& other : time_axes)
      if (is_uniform && other.unit && other.interval && other.interval->is_uniform &&
          table_.get_column_name(other.column) == table_.get_column_name(time_axis.column) &&
          std::abs(other.interval->step * *other.unit * measured_rate - 1) > 0.01)
        fail(table_.get_file_location(),
             "the times in columns {} and {} have different rates; select columns with {} and {}",
             time_axis.column + 1, other.column + 1, Setting{"time_column"}, Setting{"channels"});

    const auto get_mismatch = [&](double rate) { return std::abs(rate / measured_rate - 1); };
    const auto declared_rate = table_.get_metadata().rate;
    if (declared_rate && (!is_uniform || get_mismatch(*declared_rate) <
                                             std::max(1e-3, time_axis.interval->relative_error)))
      return *declared_rate;
    if (!is_uniform && options_.rate &&
        (time_axis.interval->jitter > 2 || get_mismatch(*options_.rate) < 0.25))
      return *options_.rate;
    const double rate = round_to_fewest_digits(
        measured_rate, std::clamp(time_axis.interval->relative_error, 1e-9, 2e-3));
    if (declared_rate && get_mismatch(*declared_rate) > 0.02)
      emit_warning(
          fmt::format("{}the file declares a sample rate of {} Hz, but is read at the {} Hz that "
                      "its times imply",
                      table_.get_file_location().format_prefix(), *declared_rate, rate));
    return rate;
  }

  std::optional<StartTime> find_start_time(const TimeAxis& axis) {
    std::size_t row = 0;
    while (table_.peek_row(row) && std::isnan(table_.peek_time(row, axis.column, axis.date_column)))
      ++row;
    if (!table_.peek_row(row)) return std::nullopt;
    const double time = table_.peek_time(row, axis.column, axis.date_column);
    const double seconds = (time - static_cast<double>(row) * axis.interval->step) * *axis.unit;
    if (!axis.has_timestamps) return StartTime{seconds, false, seconds >= min_unix_time};
    const auto timestamp = parse_timestamp(get_cell_or_empty(*table_.peek_row(row), axis.column));
    return StartTime{seconds, table_.get_timestamp_parser().is_first_date_ambiguous(),
                     timestamp && timestamp->is_utc, true};
  }

  TextTable& table_;
  const ReadOptions& options_;
  std::optional<double> nominal_rate_;
};

}  // namespace

std::optional<double> find_header_time_unit(const TextTable& table, std::size_t column) {
  const auto unit = parse_time_unit(table.get_column_unit(column));
  return unit ? unit : infer_time_unit(table.get_column_name(column));
}

TableClock measure_clock(TextTable& table, const ReadOptions& options,
                         std::vector<TimeAxis> time_axes,
                         std::optional<std::size_t> counter_column) {
  return ClockMeasurer(table, options).measure_table_clock(std::move(time_axes), counter_column);
}

}  // namespace avrflow
