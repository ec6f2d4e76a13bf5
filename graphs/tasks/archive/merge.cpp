#include "graphs/tasks/archive/merge.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include "graphs/spec/json.hpp"
#include "graphs/tasks/archive/result_directory.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/overwrite_guard.hpp"

namespace avrflow {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> list_score_files(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  std::set<std::string> files;
  const ResultDirectory results(path, score_file_suffix);
  for (const auto& item : fs::recursive_directory_iterator(path)) {
    if (item.path().extension() != ".json" || item.path().filename().string().starts_with('.'))
      continue;
    const fs::path name =
        item.path().lexically_relative(path).replace_extension().replace_extension();
    if (const auto recording = results.find_removed_recording(name))
      emit_warning(fmt::format("{}: skipping this stale result: the recording {} no longer exists",
                               item.path().string(), *recording));
    else
      files.insert(item.path());
  }
  if (files.empty()) fail(SourceLocation{path}, "the directory contains no score files");
  return {files.begin(), files.end()};
}

/// Checks that each property has the same value as in the first score that has it.
class ConsistencyChecker {
 public:
  void check_property(const std::string& property, const std::string& value,
                      const std::string& file) {
    const auto& [first_value, first_file] =
        first_values_.try_emplace(property, value, file).first->second;
    if (first_value != value)
      fail(SourceLocation{file}, "cannot merge with {}: {} differ", first_file, property);
  }

 private:
  std::map<std::string, std::pair<std::string, std::string>> first_values_;
};

}  // namespace

Score read_score(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(SourceLocation{path}, "cannot open the score file");
  try {
    return Score::parse_summary(parse_json(std::string(std::istreambuf_iterator<char>(file), {})));
  } catch (const Error& error) {
    fail(SourceLocation{path}, "invalid score file, expected the JSON output of score: {}",
         error.cause);
  }
}

std::vector<std::pair<std::string, Score>> read_scores(std::span<const std::string> paths) {
  std::vector<std::pair<std::string, Score>> scores;
  for (const std::string& path : paths) {
    for (const std::string& file : list_score_files(path)) {
      register_input(file);
      scores.emplace_back(file, read_score(file));
    }
  }
  return scores;
}

Score merge(const std::vector<std::pair<std::string, Score>>& scores) {
  if (scores.empty()) throw UsageError("merge needs at least one score");
  Score merged{scores[0].second.costs};
  ConsistencyChecker checker;
  std::map<std::string, std::string> file_by_recording;
  std::map<std::pair<std::string, int>, std::set<int>> shards_by_partition;
  for (const auto& [file, score] : scores) {
    checker.check_property("the costs", format_json(encode(score.costs)), file);
    if (score.part)
      checker.check_property("the models or the tolerances", score.part->job_digest, file);
    if (score.part && score.part->shard_count > 1)
      shards_by_partition[{score.part->listing_digest, score.part->shard_count}].insert(
          score.part->shard);
    std::vector<std::string> classes;
    for (const auto& [name, counts] : score.classes) classes.push_back(name);
    if (!score.empty()) checker.check_property("the classes", format_json(encode(classes)), file);
    if (!score.empty())
      checker.check_property("the overlaps", format_json(encode(score.overlap)), file);
    for (const auto& [name, counts] : score.recordings)
      if (const auto [existing, is_new] = file_by_recording.try_emplace(name, file); !is_new)
        fail(SourceLocation{file}, "the recording {} is already counted in {}", name,
             existing->second);
    merged += score;
  }
  // Drop the failures of recordings that another run scored.
  std::erase_if(merged.failures,
                [&](const Failure& failure) { return file_by_recording.contains(failure.record); });
  merged.sort_by_name();
  for (const auto& [partition, present_shards] : shards_by_partition) {
    std::vector<std::string> missing_shards;
    for (int i = 0; i < partition.second; ++i)
      if (!present_shards.contains(i))
        missing_shards.push_back(fmt::format("{}/{}", i, partition.second));
    if (!missing_shards.empty())
      merged.failures.push_back(
          {"", "these shards are missing, or were run with other recordings or options: " +
                   join_names(missing_shards)});
  }
  return merged;
}

}  // namespace avrflow
