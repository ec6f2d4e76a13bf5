#include "nodes/formats/labels/record_column.hpp"

#include <filesystem>
#include <set>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/formats/table/layout/cells.hpp"

namespace avrflow {
namespace {

namespace fs = std::filesystem;
using Role = KeyColumn::Role;

fs::path convert_to_path(std::string value) {
  std::ranges::replace(value, '\\', '/');
  return value;
}

/// Scores `name` against a `recording` with the same stem: 2 per shared directory, 1 for the name.
int compute_match_score(fs::path name, fs::path recording) {
  int match_score = name.filename() == recording.filename() || name.filename() == recording.stem();
  while ((name = name.parent_path()).has_filename() &&
         name.filename() == (recording = recording.parent_path()).filename())
    match_score += 2;
  return match_score;
}

std::vector<std::string> list_first_values(const KeyColumn& column) {
  std::vector<std::string> values;
  for (auto entry = column.rows.begin(); entry != column.rows.end() && values.size() < 5; ++entry)
    values.push_back(entry->first);
  return values;
}

std::string format_values(const KeyColumn& column) {
  return join_names(list_first_values(column)) + (column.rows.size() > 5 ? ", ..." : "");
}

/// Whether the values are file names with `recording`'s extension, or name files in its directory.
bool has_file_names(const KeyColumn& column, const fs::path& recording) {
  return std::ranges::all_of(list_first_values(column), [&](const std::string& value) {
    const std::string file_extension = get_extension(value);
    if (recording.empty()) return is_recording_extension(file_extension);
    return (!file_extension.empty() && file_extension == get_extension(recording)) ||
           (!value.empty() &&
            is_file(recording.parent_path() /
                    (convert_to_path(value).filename() += recording.extension())));
  });
}

/// The strength of the evidence that `column` identifies recordings, from 0 (none) to 4.
int rank_evidence(const KeyColumn& column, const fs::path& recording) {
  const bool has_match = column.values_by_name.contains(recording.stem()) && !recording.empty();
  if (column.role == Role::record) return has_match ? 4 : 2;
  // A class, a count or an amplitude may equal the recording's name by chance.
  const bool is_identifier =
      column.role == Role::subject || column.separates_timelines() ||
      (column.has_text && column.role != Role::label) ||
      (column.role == Role::identifier && column.row_count > column.rows.size());
  if (has_match && (is_identifier || has_file_names(column, recording))) return 3;
  return column.role != Role::label && (column.has_text || is_identifier) &&
                 has_file_names(column, recording)
             ? 1
             : 0;
}

}  // namespace

void KeyColumn::add_value(const std::string& value, std::size_t row, double position) {
  const auto [entry, is_new] = rows.try_emplace(value);
  const bool continues_group = !is_new && entry->second.back() + 1 == row;
  is_grouped &= is_new || continues_group;
  if (position < last_position) {
    ++restart_count;
    restarts_within_group |= continues_group;
  }
  last_position = position;
  entry->second.push_back(row);
  ++row_count;
  if (!is_new) return;
  const CellType cell_type = classify_cell(value);
  has_text |= cell_type == CellType::text;
  has_fractions |=
      cell_type == CellType::timestamp || (cell_type == CellType::number && !parse_integer(value));
  const fs::path path = convert_to_path(value);
  for (const std::string& key : std::set<std::string>{path.filename(), path.stem()})
    values_by_name.emplace(key, value);
}

bool KeyColumn::is_measurement() const {
  return role == Role::other && !has_text &&
         (has_fractions || (rows.size() > 64 && 2 * rows.size() > row_count));
}

Role infer_key_role(const std::string& column_name) {
  auto words = split_name_words(column_name);
  if (has_word(words, {"subject", "patient", "participant", "animal"})) return Role::subject;
  const bool has_id = has_word(words, {"id"});
  const bool has_file_word =
      has_word(words, {"record", "recording", "file", "filename", "filepath", "path", "trace"});
  // A name such as stimulus_file is not a record column, so every other word must be generic.
  std::erase_if(words, [](const std::string& word) {
    return is_one_of(
        word, {"record", "recording", "file", "filename", "filepath", "path", "trace", "name", "id",
               "begin", "audio", "sound", "wav", "signal", "data", "source", "input", "notated"});
  });
  return has_file_word && words.empty() ? Role::record : has_id ? Role::identifier : Role::other;
}

const KeyColumn* find_record_column(std::span<const KeyColumn> columns, const LabelOptions& options,
                                    const SourceLocation& file) {
  const KeyColumn* best = nullptr;
  int best_rank = 0;
  for (const KeyColumn& column : columns) {
    const bool is_eligible = !options.is_sidecar || column.role == Role::record;
    if (const int rank = is_eligible ? rank_evidence(column, options.record) : 0; rank > best_rank)
      std::tie(best, best_rank) = std::pair(&column, rank);
  }
  if (best || options.is_sidecar) return best;
  for (const KeyColumn& column : columns) {
    const bool repeats_values = column.row_count > column.rows.size();
    if (column.rows.size() > 1 && column.role != Role::label &&
        (column.role == Role::subject || (column.separates_timelines() && repeats_values)))
      fail<UsageError>(file,
                       "column {} may identify several recordings ({}); if so, specify {} with the "
                       "column name, or with none if all rows belong to one recording",
                       quote_for_message(column.name), format_values(column),
                       Setting{"label_record"});
  }
  return nullptr;
}

std::vector<std::size_t> select_rows(const KeyColumn& column, const std::string& recording,
                                     const SourceLocation& file) {
  if (recording.empty() && column.rows.size() > 1)
    fail(file, "the table labels several recordings ({}); expected the rows of one recording",
         format_values(column));
  if (recording.empty()) return column.rows.begin()->second;

  std::map<int, std::vector<std::string>> values_by_score;
  const fs::path path = fs::absolute(recording).lexically_normal();
  const auto [first, last] = column.values_by_name.equal_range(path.stem());
  for (auto entry = first; entry != last; ++entry)
    values_by_score[compute_match_score(convert_to_path(entry->second), path)].push_back(
        entry->second);
  if (values_by_score.empty()) {
    emit_warning(
        fmt::format("{}the table has no label for {}, only for {}; if column {} does not identify "
                    "recordings, specify {}",
                    file.format_prefix(), path.stem().string(), format_values(column),
                    quote_for_message(column.name), Setting{"label_record", "none"}));
    return {};
  }
  const std::vector<std::string>& best = values_by_score.rbegin()->second;
  const auto get_directory = [](const std::string& value) {
    return convert_to_path(value).parent_path();
  };
  if (std::ranges::adjacent_find(best, std::not_equal_to(), get_directory) != best.end())
    fail(file, "the record names {} all match {}; name each by its path", join_names(best),
         recording);
  std::vector<std::size_t> rows;
  for (const std::string& value : best)
    std::ranges::copy(column.rows.at(value), std::back_inserter(rows));
  std::ranges::sort(rows);
  return rows;
}

}  // namespace avrflow
