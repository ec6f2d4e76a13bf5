// The structure that docs/architecture.md states.
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

#include "tests/catch.hpp"

namespace {

namespace fs = std::filesystem;

const fs::path root = AVRFLOW_SOURCE;

std::vector<std::string> read_lines(const fs::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(root / path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

void collect_project_includes(const std::string& path, std::set<std::string>& headers) {
  constexpr std::string_view prefix = "#include \"";
  for (const std::string& line : read_lines(path)) {
    if (!line.starts_with(prefix)) continue;
    const std::string header = line.substr(prefix.size(), line.rfind('"') - prefix.size());
    if (headers.insert(header).second) collect_project_includes(header, headers);
  }
}

std::vector<fs::path> list_library_files() {
  std::vector<fs::path> files;
  for (const char* const directory : {"nodes", "graphs"})
    for (const auto& entry : fs::recursive_directory_iterator(root / directory))
      if (entry.is_regular_file()) files.push_back(entry.path());
  return files;
}

TEST_CASE("the installed headers are those that avrflow.hpp includes, and at most 20") {
  std::set<std::string> included;
  collect_project_includes("apps/library/include/avrflow.hpp", included);
  const auto installed = read_lines("apps/library/public_headers.txt");
  CHECK(included == std::set(installed.begin(), installed.end()));
  CHECK(included.size() <= 20);
}

TEST_CASE("no directory of the library has more than 15 files") {
  std::map<fs::path, int> file_counts;
  for (const fs::path& file : list_library_files()) ++file_counts[file.parent_path()];
  REQUIRE(file_counts.size() > 20);
  for (const auto& [directory, file_count] : file_counts) {
    INFO(directory);
    CHECK(file_count <= 15);
  }
}

TEST_CASE("the library's messages name settings, and no command-line flags") {
  const std::regex flag_in_literal(R"(^[^/]*".*[ "(]--[a-z]|"--[a-z{])");
  REQUIRE(std::regex_search(R"(fail("give --rate");)", flag_in_literal));
  for (const fs::path& file : list_library_files()) {
    if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
    for (const std::string& line : read_lines(file)) {
      if (line.find("--") == std::string::npos || line.find("sox") != std::string::npos) continue;
      INFO(file << ": " << line);
      CHECK_FALSE(std::regex_search(line, flag_in_literal));
    }
  }
}

}  // namespace
