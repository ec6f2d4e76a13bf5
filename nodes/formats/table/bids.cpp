// BIDS physiological recordings: a table without a header, which JSON files describe.
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"
#include "nodes/formats/table/time/sampling_interval.hpp"

namespace avrflow {

namespace {

/// The parts between underscores of a file's name, such as sub-01, task-rest and physio.
std::set<std::string> list_entities(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  std::vector<std::string_view> parts;
  split_cells(std::string_view(name).substr(0, name.find('.')), '_', parts);
  return {parts.begin(), parts.end()};
}

/// A nearer file overrides the keys of a farther one.
nlohmann::json read_bids_metadata(std::span<const std::string> sidecars) {
  nlohmann::json metadata = nlohmann::json::object();
  for (const std::string& path : sidecars) {
    InputFile file(path);
    const auto document =
        nlohmann::json::parse(file.peek_bytes(limits::max_header_bytes), nullptr, false);
    if (!document.is_object())
      fail(file.get_location(), "expected a JSON object of at most {} bytes",
           limits::max_header_bytes);
    for (const auto& [key, value] : document.items()) metadata.emplace(key, value);
  }
  return metadata;
}

}  // namespace

std::vector<std::string> list_bids_sidecars(const std::string& path) {
  namespace fs = std::filesystem;
  const std::string stem = remove_extension(remove_gzip_suffix(path));
  if (get_extension(remove_gzip_suffix(path)) != "tsv" ||
      !(stem.ends_with("_physio") || stem.ends_with("_stim")))
    return {};
  const std::set<std::string> entities = list_entities(path);
  const std::string suffix = stem.substr(stem.rfind('_') + 1) + ".json";
  std::vector<std::string> sidecars;
  // A file inherits from the levels of its session, its subject and its data set.
  fs::path directory = fs::absolute(path).lexically_normal().parent_path();
  for (int level = 0; level < 4; ++level, directory = directory.parent_path()) {
    std::multimap<std::size_t, std::string, std::greater<>> matches;
    std::error_code read_error;
    for (const auto& entry : fs::directory_iterator(directory, read_error))
      if (entry.path().string().ends_with(suffix) &&
          std::ranges::includes(entities, list_entities(entry.path())))
        matches.emplace(list_entities(entry.path()).size(), entry.path());
    for (const auto& [entity_count, match] : matches) sidecars.push_back(match);
    if (is_file(directory / "dataset_description.json")) break;
  }
  return sidecars;
}

ReaderPtr open_bids(InputPtr input, ReadOptions options,
                    std::span<const std::string> sidecars) try {
  const SourceLocation location = input->get_location();
  const nlohmann::json metadata = read_bids_metadata(sidecars);
  const auto rate = metadata.at("SamplingFrequency").get<double>();
  const auto names = metadata.at("Columns").get<std::vector<std::string>>();
  if (!is_valid_rate(rate))
    fail(SourceLocation{sidecars[0]}, "the SamplingFrequency {} is invalid", rate);
  options.time_column = "none";
  options.skip_lines = options.skip_lines.value_or(0);
  ReaderPtr reader = open_table(std::move(input), options);
  if (reader->get_channels().size() != names.size())
    fail(location, "the table has {} numeric columns, but {} names {}",
         reader->get_channels().size(), sidecars[0], names.size());
  std::vector<Channel> channels;
  channels.reserve(names.size());
  for (const std::string& name : names)
    channels.push_back(
        {name, metadata.value(name, nlohmann::json::object()).value("Units", ""), rate});
  reader->set_metadata(std::move(channels), StartTime{metadata.value("StartTime", 0.0)});
  return reader;
} catch (const nlohmann::json::exception& error) {
  fail(SourceLocation{sidecars[0]},
       "expected the BIDS keys SamplingFrequency, StartTime and Columns: {}", error.what());
}

}  // namespace avrflow
