#include "nodes/formats/labels/label_columns.hpp"

#include <utility>

#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/table/time/table_clock.hpp"

namespace avrflow {
namespace {

using Column = LabelColumns::Column;
using Keywords = std::initializer_list<std::string_view>;

const Keywords time_words = {"time",  "times",  "timestamp", "datetime",
                             "onset", "onsets", "start",     "begin"};
const Keywords sample_words = {"sample", "samples", "index", "idx", "indices", "frame", "frames"};

class LabelColumnFinder {
 public:
  LabelColumnFinder(TextTable& table, const LabelOptions& options, LabelTable& result)
      : table_(table), options_(options), result_(result), first_row_(*table.peek_row(0)) {}

  LabelColumns detect_columns() {
    if (!options_.record_column.empty() && options_.record_column != "none")
      add_key_column(assign_requested_column(options_.record_column, "label_record"),
                     KeyColumn::Role::record);
    for (std::size_t c = 0; c < table_.get_column_names().size() && options_.record_column.empty();
         ++c)
      if (infer_key_role(table_.get_column_name(c)) == KeyColumn::Role::record)
        add_key_column(c, KeyColumn::Role::record);
    if (!options_.position_column.empty())
      position_ = assign_requested_column(options_.position_column, "label_position");
    if (std::ranges::any_of(table_.get_column_names(),
                            [](auto& name) { return !split_name_words(name).empty(); }) ||
        position_)
      find_named_columns();
    if (!position_) find_unnamed_columns();
    // Otherwise a first row without a number would be misread as a unit line.
    const std::string unit = table_.get_column_unit(*position_);
    if (std::ranges::any_of(unit, is_digit) ||
        (unit.empty() && columns_.label && !table_.get_column_unit(*columns_.label).empty()))
      fail(table_.get_file_location(), "{} below the header is neither a number nor a unit",
           quote_for_message(unit));
    columns_.position = *position_;
    result_.column = static_cast<Index>(*position_ + 1);
    if (classify_cell(get_cell_or_empty(first_row_, *position_)) == CellType::timestamp) {
      result_.time_base = LabelClock::TimeBase::clock_time;
      if (*position_ > 0 &&
          TimestampParser().parse_seconds(first_row_[*position_], first_row_[*position_ - 1]) &&
          !first_row_[*position_ - 1].empty())
        assigned_columns_.insert(columns_.date.emplace(*position_ - 1));
    }
    add_other_key_columns();
    return columns_;
  }

 private:
  std::size_t assign_requested_column(const std::string& name, std::string_view parameter_name) {
    std::vector<std::string> names = table_.get_column_names();
    while (names.size() < first_row_.size()) names.push_back(std::to_string(names.size()));
    try {
      return *assigned_columns_.insert(select_channels(names, {name})[0]).first;
    } catch (const Error& error) {
      fail<UsageError>(table_.get_file_location(), "{}: {}", Setting{std::string(parameter_name)},
                       error.cause);
    }
  }

  void add_key_column(std::size_t column, KeyColumn::Role role) {
    assigned_columns_.insert(column);
    const std::string name = table_.get_column_name(column);
    result_.key_columns.push_back({name.empty() ? std::to_string(column) : name, column, role});
  }

  /// Any unassigned column may identify recordings, regardless of its name.
  void add_other_key_columns() {
    if (!options_.record_column.empty()) return;
    for (std::size_t c = 0; c < std::max(first_row_.size(), table_.get_column_names().size());
         ++c) {
      if (c == columns_.label &&
          is_one_of(convert_to_lowercase(table_.get_column_name(c)), {"", "name"}))
        add_key_column(c, KeyColumn::Role::label);
      else if (!assigned_columns_.contains(c))
        add_key_column(c, infer_key_role(table_.get_column_name(c)));
    }
  }

  std::vector<std::size_t> list_matching_columns(Keywords words) const {
    std::vector<std::size_t> columns;
    for (std::size_t c = 0; c < table_.get_column_names().size(); ++c)
      if (has_word(split_name_words(table_.get_column_name(c)), words) &&
          !assigned_columns_.contains(c))
        columns.push_back(c);
    return columns;
  }

  /// Assigns and returns the first unassigned column whose name contains one of `words`.
  Column assign_named_column(Keywords words) {
    const auto columns = list_matching_columns(words);
    return columns.empty() ? Column() : *assigned_columns_.insert(columns[0]).first;
  }

  /// Assigns the position column. Prefers time_s to response_time, and a name with a unit to one
  /// without. With `must_be_unique`, throws if qualified names tie, as for P and S arrival times.
  Column assign_position_column(Keywords words, bool must_be_unique = true) {
    auto columns = list_matching_columns(words);
    const auto get_rank = [&](std::size_t column) {
      const auto name = split_name_words(table_.get_column_name(column));
      const bool is_plain =
          is_one_of(name[0], words) && std::ranges::all_of(name, [&](const std::string& word) {
            return is_one_of(word, words) || is_one_of(word, sample_words) ||
                   parse_time_unit(word) || is_one_of(word, {"in", "number", "no"});
          });
      return std::pair(!is_plain, !find_unit(column));
    };
    std::ranges::stable_sort(columns, {}, get_rank);
    if (columns.empty()) return std::nullopt;
    if (must_be_unique && columns.size() > 1 && get_rank(columns[0]).first &&
        get_rank(columns[0]) == get_rank(columns[1]))
      fail<UsageError>(table_.get_file_location(),
                       "the label position column is ambiguous: {} or {}; specify {}",
                       quote_for_message(table_.get_column_name(columns[0])),
                       quote_for_message(table_.get_column_name(columns[1])),
                       Setting{"label_position", "NAME"});
    return *assigned_columns_.insert(columns[0]).first;
  }

  std::optional<double> find_unit(std::size_t column) const {
    return classify_cell(get_cell_or_empty(first_row_, column)) == CellType::timestamp
               ? 1
               : find_header_time_unit(table_, column);
  }

  bool is_sample_column(std::size_t column) const {
    return has_word(
        split_name_words(table_.get_column_name(column) + ' ' + table_.get_column_unit(column)),
        sample_words);
  }

  void find_named_columns() {
    assign_named_column({"rate", "fs"});
    columns_.score = assign_named_column({"score", "confidence", "probability"});
    Column file_offset;
    for (const std::size_t c : list_matching_columns({"offset"}))
      if (has_word(split_name_words(table_.get_column_name(c)), {"file"}))
        file_offset = *assigned_columns_.insert(c).first;
    const Column end = assign_named_column({"end", "stop", "offset"});
    const Column duration = assign_named_column({"duration", "length"});
    const Column sample = position_ ? Column() : assign_position_column({"sample", "samples"});
    Column time = position_ ? Column() : assign_position_column(time_words, !sample);
    for (const std::size_t c : list_matching_columns({"t"}))
      if (!time && split_name_words(table_.get_column_name(c))[0] == "t")
        time = *assigned_columns_.insert(c).first;
    if (!time && !position_) time = assign_position_column({"s", "ms", "sec", "seconds"}, !sample);
    if (!position_) position_ = sample && !(time && parse_time_unit(options_.unit)) ? sample : time;
    if (!position_)
      position_ = end && !find_unit(*end) && !is_sample_column(*end)
                      ? end
                      : assign_named_column({"position", "peak", "peaks", "location"});
    if (!position_) position_ = assign_named_column({"index", "idx", "indices", "frame"});
    if (!position_) return;
    if (file_offset && position_ == time && !result_.key_columns.empty())
      columns_.cumulative_position = std::exchange(position_, file_offset);
    for (const Keywords words :
         {Keywords{"label", "labels", "class", "symbol", "type"},
          Keywords{"annotation", "event", "name", "description", "text", "phase"},
          Keywords{"species", "category", "call", "stage", "behavior", "behaviour", "tag"}})
      for (const std::size_t c : list_matching_columns(words))
        if (!columns_.label && infer_key_role(table_.get_column_name(c)) == KeyColumn::Role::other)
          columns_.label = *assigned_columns_.insert(c).first;
    const bool has_sample_and_time = position_ == sample && time;
    if (has_sample_and_time && find_unit(*time) && options_.unit.empty()) {
      columns_.time = time;
      columns_.time_unit = *find_unit(*time);
    }
    // BIDS defines its onsets as seconds.
    const bool is_bids = result_.file.file.ends_with("_events.tsv") && duration &&
                         table_.get_column_name(*position_) == "onset" && options_.unit.empty();
    result_.unit = is_bids ? 1 : find_unit(*position_);
    result_.is_unit_known = result_.unit || is_sample_column(*position_);
    columns_.end = end && end != position_ ? end : duration;
    if (!columns_.end) return;
    result_.end_is_duration = columns_.end == duration;
    result_.end_unit = is_sample_column(*columns_.end) ? 0 : find_unit(*columns_.end);
    // As in BIDS, a unitless duration beside a unitless onset is in seconds, not samples.
    if (!result_.end_unit && has_sample_and_time && !find_unit(*time) &&
        convert_to_lowercase(table_.get_column_name(*columns_.end)) != "end")
      result_.end_unit = 1;
  }

  /// The position is the first numeric column. The class is a text column that is not a file name.
  void find_unnamed_columns() {
    const bool has_header = !table_.get_column_names().empty();
    std::vector<std::size_t> numeric_columns;
    for (std::size_t c = 0; c < first_row_.size(); ++c) {
      if (assigned_columns_.contains(c) || first_row_[c].empty() ||
          (has_header && c == 0 && table_.get_column_name(c).empty()))
        continue;
      const bool is_text = classify_cell(first_row_[c]) == CellType::text;
      if (is_text && is_recording_extension(get_extension(parse_text_cell(first_row_[c]))) &&
          options_.record_column.empty())
        add_key_column(c, KeyColumn::Role::record);
      else if (!is_text || (numeric_columns.empty() && is_number_like(first_row_[c])))
        numeric_columns.push_back(c);
      else if (!columns_.label || !result_.key_columns.empty() ||
               (!numeric_columns.empty() && columns_.label < numeric_columns[0]))
        columns_.label = c;
    }
    const auto has_row_index_column = [&] {
      return table_.peek_row(2) && first_row_[0] <= "1" && first_row_[0].size() == 1 &&
             parse_integer((*table_.peek_row(2))[0]) ==
                 parse_integer(first_row_[0]).value_or(0) + 2;
    };
    if (numeric_columns.empty() ||
        (numeric_columns.size() > 1 && (has_header || has_row_index_column())))
      fail(table_.get_file_location(),
           "cannot identify the label position column; name it sample or time_s{}",
           has_header ? "; the columns are " + join_names(table_.get_column_names())
                      : ", in a header line");
    if (numeric_columns.size() > 2 && !table_.peek_row(1) && !columns_.label &&
        first_row_[1] != "0" && (numeric_columns.size() > 3 || table_.get_separator() != '\t'))
      fail(table_.get_file_location(),
           "all {} numbers are on one line; expected one label per line", numeric_columns.size());
    if (first_row_ == Cells{"0"} && !has_header)
      emit_warning(
          table_.get_file_location().format_prefix() +
          "the first line is read as a label at position 0; if it is pandas' default column name, "
          "rename the column to sample or time_s");
    position_ = numeric_columns[0];
    result_.unit = find_unit(*position_);
    if (numeric_columns.size() > 1) columns_.end = numeric_columns[1];
    if (position_ == 0U && columns_.end == 1U && first_row_.size() <= 3) {
      columns_.label = 2;
      if (table_.get_separator() == '\t' &&
          first_row_[0].find_first_of(".,") != std::string_view::npos && options_.unit.empty()) {
        result_.unit = 1;  // An Audacity label track.
        result_.time_base = LabelClock::TimeBase::start;
      }
    }
    for (const Column column : {position_, columns_.end, columns_.label})
      if (column) assigned_columns_.insert(*column);
    result_.is_unit_known = result_.unit.has_value();
  }

  TextTable& table_;
  const LabelOptions& options_;
  LabelTable& result_;
  Cells first_row_;
  std::set<std::size_t> assigned_columns_;
  Column position_;
  LabelColumns columns_;
};

}  // namespace

LabelColumns find_label_columns(TextTable& table, const LabelOptions& options, LabelTable& result) {
  return LabelColumnFinder(table, options, result).detect_columns();
}

}  // namespace avrflow
