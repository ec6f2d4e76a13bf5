#include "nodes/formats/table/layout/table_columns.hpp"

#include <cmath>

#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/layout/unnamed_metadata.hpp"

namespace avrflow {
namespace {

/// `absent` has no cell in any row, and `other` is neither a signal nor a time.
enum class ColumnRole { absent, empty, other, signal, time, counter_role };

class ColumnFinder {
 public:
  ColumnFinder(TextTable& table, const ReadOptions& options) : table_(table), options_(options) {}

  TableColumns detect_columns() {
    classify_columns();
    read_side_metadata();
    find_axes();
    TableColumns columns;
    const auto counter_role =
        requested_time_column_ ? roles_.end() : std::ranges::find(roles_, ColumnRole::counter_role);
    columns.clock = measure_clock(table_, options_, list_time_axes(),
                                  counter_role == roles_.end()
                                      ? std::nullopt
                                      : std::optional<std::size_t>(counter_role - roles_.begin()));
    const TableMetadata& metadata = table_.get_metadata();
    for (std::size_t c = 0; c < roles_.size(); ++c) {
      const std::string name = table_.get_column_name(c);
      if (roles_[c] > ColumnRole::empty || !name.empty()) columns.column_count = c + 1;
      if (roles_[c] <= ColumnRole::empty && name.empty()) columns.empty_columns.push_back(c);
      if (roles_[c] <= ColumnRole::empty && !name.empty() && !is_empty_channel(c))
        emit_warning(fmt::format("{}column {} has no values, and is skipped",
                                 table_.get_file_location().format_prefix(),
                                 quote_for_message(name)));
      if (roles_[c] != ColumnRole::signal && !is_empty_channel(c)) continue;
      Channel channel{.name = name.empty() ? std::to_string(columns.channels.size()) : name,
                      .unit = get_column_unit(c),
                      .rate = columns.clock.rate,
                      .sensor = metadata.get_sensor(name)};
      if (channel.rate == metadata.rate && !columns.clock.time_axis && c < metadata.rates.size() &&
          metadata.rates[c] > 0)
        channel.rate = metadata.rates[c];
      columns.channels.push_back(std::move(channel));
      columns.channel_columns.push_back(c);
    }
    std::erase_if(columns.empty_columns, [&](std::size_t c) { return c >= columns.column_count; });
    if (columns.channels.size() > limits::max_channels)
      throw_column_limit_error(columns.channels.size());
    check_channel_count(std::ssize(columns.channels), table_.get_file_location());
    return columns;
  }

 private:
  [[noreturn]] void throw_column_limit_error(std::size_t column_count) const {
    fail(table_.get_file_location(),
         "the table has {} columns, but the limit is {} channels; if these are the samples of one "
         "channel, save one sample per line",
         column_count, limits::max_channels);
  }

  std::string_view get_cell(std::size_t row, std::size_t column) {
    return get_cell_or_empty(*table_.peek_row(row), column);
  }

  double get_value(std::size_t row, std::size_t column) { return table_.peek_number(row, column); }

  /// One numeric row determines the roles. Text and empty cells require more rows.
  void classify_columns() {
    roles_.assign(std::max<std::size_t>(1, table_.get_column_names().size()), ColumnRole::absent);
    for (; inspected_row_count_ < TextTable::layout_detection_row_count &&
           table_.peek_row(inspected_row_count_);) {
      const Cells& cells = *table_.peek_row(inspected_row_count_++);
      if (cells.size() > 2 * limits::max_channels) throw_column_limit_error(cells.size());
      if (cells.size() > roles_.size()) roles_.resize(cells.size(), ColumnRole::absent);
      for (std::size_t c = 0; c < cells.size(); ++c)
        roles_[c] = std::max(roles_[c], infer_cell_role(cells[c]));
      if (std::ranges::min(roles_) >= ColumnRole::signal) break;
    }
    for (std::size_t c = 0; c < roles_.size(); ++c) {
      if (inspected_row_count_ == 0 && (!table_.get_column_name(c).empty() || roles_.size() == 1))
        roles_[c] = ColumnRole::signal;
      if (roles_[c] == ColumnRole::other && has_boolean_labels(c)) roles_[c] = ColumnRole::signal;
      if (roles_[c] == ColumnRole::empty && table_.get_column_name(c).empty() &&
          has_later_values(c))
        roles_[c] = ColumnRole::signal;
      if (roles_[c] > ColumnRole::empty) continue;
      // A number in the unit line is metadata.
      if (is_time_name(table_.get_column_name(c)) ||
          classify_cell(table_.get_column_unit(c)) == CellType::number ||
          has_word(split_name_words(table_.get_column_name(c)),
                   {"comment", "comments", "note", "notes", "annotation", "annotations", "marker",
                    "markers", "remark", "remarks"}))
        roles_[c] = ColumnRole::other;
    }
  }

  bool has_boolean_labels(std::size_t column) {
    const std::string name = convert_to_lowercase(table_.get_column_name(column));
    return (is_label_name(name) ||
            (!name.empty() && name == convert_to_lowercase(options_.label_column))) &&
           parse_boolean(get_cell(0, column));
  }

  /// Whether an initially empty `column` has numbers in later rows.
  bool has_later_values(std::size_t column) {
    constexpr std::size_t max_row_count = 4096;
    if (table_.is_live() || !table_.get_column_names().empty()) return false;
    for (std::size_t r = inspected_row_count_; r < max_row_count && table_.peek_row(r); ++r)
      if (!get_cell(r, column).empty())
        return infer_cell_role(get_cell(r, column)) == ColumnRole::signal;
    return false;
  }

  static ColumnRole infer_cell_role(std::string_view cell) {
    switch (classify_cell(cell)) {
      case CellType::empty:
        return ColumnRole::empty;
      case CellType::timestamp:
        return ColumnRole::time;
      case CellType::text:
        // For example, a date that does not start with the year.
        if (std::ranges::count(cell, '/') == 2 || std::ranges::count(cell, '-') >= 2 ||
            (std::ranges::count(cell, '.') == 2 && cell.rfind('.') - cell.find('.') <= 3))
          return ColumnRole::other;
        return is_number_like(cell) ? ColumnRole::signal : ColumnRole::other;
      default:
        return ColumnRole::signal;
    }
  }

  /// A named, initially empty column is a channel, unless it is known to be empty in every row.
  bool is_empty_channel(std::size_t column) const {
    return roles_[column] == ColumnRole::empty && !table_.get_column_name(column).empty() &&
           !table_.has_reached_end();
  }

  /// Reads metadata beside the data: a short column of keys, followed by up to 2 value columns.
  void read_side_metadata() {
    if (inspected_row_count_ < 2) return;
    const auto has_ended = [&](std::size_t c) {
      return c < roles_.size() && get_cell(inspected_row_count_ - 1, c).empty();
    };
    for (std::size_t c = 0; c < roles_.size(); ++c) {
      if (roles_[c] != ColumnRole::other || get_cell(0, c).empty() || !has_ended(c)) continue;
      for (std::size_t r = 0; r < inspected_row_count_; ++r)
        table_.get_metadata().parse_line(
            fmt::format("{}\t{}\t{}", get_cell(r, c), get_cell(r, c + 1), get_cell(r, c + 2)), '\t',
            table_.get_decimal_mark() == ',' ? ',' : '.');
      const std::size_t key_column = c;
      while (has_ended(c + 1) && c < key_column + 2 &&
             (table_.get_column_name(c + 1).empty() || key_column == 0))
        roles_[++c] = ColumnRole::other;
    }
  }

  /// Whether `column` increments by 1 in nearly all of the first `max_row_count` rows. Requires at
  /// least `min_row_count` rows.
  bool is_counter_column(std::size_t column, std::size_t min_row_count, std::size_t max_row_count) {
    std::size_t r = 0;
    std::size_t irregular_count = 0;
    for (; r < max_row_count && table_.peek_row(r); ++r) {
      if (get_value(r, column) != std::rint(get_value(r, column))) return false;
      if (r > 0 && get_value(r, column) != get_value(r - 1, column) + 1 &&
          ++irregular_count > max_row_count / 8)
        return false;
    }
    return r >= min_row_count && 3 * irregular_count <= r;
  }

  bool is_increasing(std::size_t column) {
    std::size_t r = 1;
    for (; r < TextTable::layout_detection_row_count / 2 && table_.peek_row(r); ++r)
      if (get_value(r, column) < get_value(r - 1, column)) return false;
    return r == 1 || get_value(r - 1, column) > get_value(0, column);
  }

  /// Whether `column` increases uniformly over at least 16 rows, which rules out a signal.
  bool is_ramp(std::size_t column) {
    std::size_t r = 1;
    // One malformed line in a live stream invalidates two steps.
    for (int allowed_count = table_.is_live() ? 2 : 0; r < 256 && table_.peek_row(r); ++r)
      if (!(get_value(r, column) > get_value(r - 1, column)) && allowed_count-- == 0) return false;
    const auto interval =
        r >= 16 ? estimate_sampling_interval(table_.peek_times(column, r)) : std::nullopt;
    return interval && interval->jitter < 1;
  }

  /// Infers the role from the column's name, if its values are consistent with that role.
  ColumnRole infer_role_from_name(std::size_t column, bool is_first) {
    const std::string name = table_.get_column_name(column);
    const auto words = split_name_words(name.substr(0, name.find_first_of("([")));
    if (is_time_name(name) || (is_first && is_time_name(table_.get_column_unit(column))))
      return ColumnRole::time;
    const bool has_time_name =
        has_word(words, {"time", "elapsed", "temps", "tempo"}) ||
        (is_first &&
         (find_header_time_unit(table_, column) ||
          (words.size() == 1 && convert_to_lowercase(name)[0] == 't' && words[0] == "t")));
    if (has_time_name && is_increasing(column)) return ColumnRole::time;
    if (has_word(words, {"timer", "clock", "tick", "ticks", "ts", "uptime", "micros", "epoch",
                         "unix", "utc"}) &&
        is_ramp(column))
      return ColumnRole::time;
    for (std::size_t c = 0; c < column && !name.empty(); ++c) {
      if (roles_[c] != ColumnRole::time) continue;
      // Each channel may have its own time column, and fractional seconds may be a separate column.
      if (table_.get_column_name(c) == name) return ColumnRole::time;
      if (has_timestamps_[c] && c + 1 == column && is_one_of(name, {"ms", "us"}))
        return ColumnRole::other;
    }
    const bool has_counter_name =
        table_.get_column_unit(column) == "Sequence" ||
        has_word(words, {"index", "idx", "sample", "samples", "sequence", "seq", "nseq", "frame",
                         "counter", "unnamed", "record", "scan"});
    if (has_counter_name && is_counter_column(column, 0, 16)) return ColumnRole::counter_role;
    return ColumnRole::signal;
  }

  /// Infers the role from the values only. If all columns are ramps, none is a time column.
  ColumnRole infer_role_from_values(std::size_t column, bool is_first) {
    if (inspected_row_count_ == 0) return ColumnRole::signal;
    const std::string name = convert_to_lowercase(table_.get_column_name(column));
    if (name.empty() && infer_epoch_unit(get_value(0, column)) &&
        (is_first || get_value(0, column) > 1e11) && is_increasing(column))
      return ColumnRole::time;
    const auto words = split_name_words(name);
    // Exporters generate names such as Var1 or Column1 for unnamed columns.
    const bool is_generated = words.size() == 1 &&
                              is_one_of(words[0], {"var", "v", "col", "column", "field"}) &&
                              is_digit(name.back());
    if (!is_first || !(is_generated || is_one_of(name, {"", "x", "n", "i", "#", "no", "no.", "nr",
                                                        "number", "row", "id", "x-axis", "point"})))
      return ColumnRole::signal;
    const bool is_unnamed_in_header = !table_.get_column_names().empty() && name.empty();
    const ColumnRole role = is_counter_column(column, is_unnamed_in_header ? 0 : 16,
                                              TextTable::layout_detection_row_count)
                                ? ColumnRole::counter_role
                            : is_ramp(column) ? ColumnRole::time
                                              : ColumnRole::signal;
    if (role == ColumnRole::signal || is_unnamed_in_header) return role;
    for (std::size_t c = column + 1; c < roles_.size(); ++c)
      if (roles_[c] == ColumnRole::signal && !is_ramp(c)) {
        if ((name.empty() || is_generated) && !table_.get_metadata().rate)
          emit_warning(fmt::format(
              "{}column {} increases uniformly, and is read as the {} column; if it is "
              "a signal, specify {}",
              table_.get_file_location().format_prefix(), column + 1,
              role == ColumnRole::time ? "time" : "index", Setting{"time_column", "none"}));
        return role;
      }
    return ColumnRole::signal;
  }

  /// Uses a column of dates such as 31/01/2024 as the time column, if there is no other.
  void detect_date_column() {
    if (inspected_row_count_ == 0 || roles_[0] != ColumnRole::other ||
        !is_time_name(table_.get_column_name(0)) ||
        !TimestampParser().parse_seconds(get_cell(0, 0)))
      return;
    for (std::size_t c = 1; c < roles_.size(); ++c)
      if (roles_[c] == ColumnRole::time || is_time_name(table_.get_column_name(c))) return;
    roles_[0] = ColumnRole::time;
    table_.peek_times(
        0, 2 * TextTable::layout_detection_row_count);  // A day above 12 resolves the date order.
  }

  void find_axes() {
    if (convert_to_lowercase(options_.time_column) == "none") {
      std::ranges::replace(roles_, ColumnRole::time, ColumnRole::other);
      return;
    }
    detect_date_column();
    for (const ColumnRole role : roles_) has_timestamps_.push_back(role == ColumnRole::time);
    if (!options_.time_column.empty()) {
      std::vector<std::string> names(roles_.size());
      for (std::size_t c = 0; c < names.size(); ++c)
        names[c] =
            table_.get_column_name(c).empty() ? std::to_string(c) : table_.get_column_name(c);
      try {
        requested_time_column_ = select_channels(names, {options_.time_column})[0];
      } catch (const Error& error) {
        fail<UsageError>(table_.get_file_location(), "{}: {}", Setting{"time_column"}, error.cause);
      }
      roles_[*requested_time_column_] = ColumnRole::time;
    }
    auto signal_count = std::ranges::count(roles_, ColumnRole::signal);
    bool is_first = true;
    for (std::size_t c = 0; c < roles_.size(); ++c) {
      if (roles_[c] == ColumnRole::signal &&
          (signal_count > 1 || (is_first && std::ranges::count(roles_, ColumnRole::empty) > 0 &&
                                is_time_name(table_.get_column_name(c))))) {
        roles_[c] = infer_role_from_name(c, is_first);
        if (roles_[c] == ColumnRole::signal && !requested_time_column_)
          roles_[c] = infer_role_from_values(c, is_first);
        signal_count -= roles_[c] != ColumnRole::signal;
      }
      is_first &= roles_[c] < ColumnRole::signal;
    }
  }

  std::string get_column_unit(std::size_t column) const {
    const auto& units = table_.get_metadata().units;
    if (!table_.get_column_unit(column).empty()) return table_.get_column_unit(column);
    if (const std::size_t c = std::max<std::size_t>(column, 1);
        c < units.size() && !units[c].empty() && units[c] != "*")
      return units[c];
    return std::string(get_bracketed_suffix(table_.get_column_name(column)));
  }

  /// The time columns, each with the column of dates that precedes it.
  std::vector<TimeAxis> list_time_axes() {
    std::vector<TimeAxis> axes;
    for (std::size_t c = 0; c < roles_.size(); ++c) {
      if (roles_[c] != ColumnRole::time || requested_time_column_.value_or(c) != c) continue;
      TimeAxis& axis =
          axes.emplace_back(TimeAxis{.column = c, .has_timestamps = has_timestamps_[c]});
      if (!axis.has_timestamps || inspected_row_count_ == 0) continue;
      axis.period = parse_timestamp(get_cell(0, c)).value_or(Timestamp{}).period;
      if (c > 0 && !get_cell(0, c - 1).empty() &&
          TimestampParser().parse_seconds(get_cell(0, c), get_cell(0, c - 1)))
        axis.date_column = c - 1;
    }
    return axes;
  }

  TextTable& table_;
  const ReadOptions& options_;
  std::size_t inspected_row_count_ = 0;  ///< Rows read to classify the columns.
  std::vector<ColumnRole> roles_;
  std::vector<bool> has_timestamps_;
  std::optional<std::size_t> requested_time_column_;  ///< From `options_.time_column`.
};

}  // namespace

TableColumns find_columns(TextTable& table, const ReadOptions& options) {
  if (!options.skip_lines) {
    table.infer_numbered_header();
    skip_unnamed_metadata_rows(table);
  }
  return ColumnFinder(table, options).detect_columns();
}

}  // namespace avrflow
