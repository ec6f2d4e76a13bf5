// Includes run one way: apps -> graphs/tasks -> graphs/run -> graphs/model -> graphs/plan ->
// graphs/spec -> nodes.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "tests/catch.hpp"

namespace {

namespace fs = std::filesystem;

/// The index of the first of `prefixes` that the path starts with, or else their count.
std::size_t find_prefix_index(const std::string& path, const std::vector<std::string>& prefixes) {
  return std::ranges::find_if(prefixes, [&](auto& prefix) { return path.starts_with(prefix); }) -
         prefixes.begin();
}

bool may_include(const std::string& file, const std::string& header) {
  if (header.starts_with("yaml-cpp/")) return file.starts_with("graphs/spec/");
  if (find_prefix_index(header, {"oneapi/", "tbb/"}) < 2) return file.starts_with("graphs/run/");
  if (header.find("..") != std::string::npos) return false;

  // A library's header comes after all of these.
  const std::vector<std::string> layers{
      "tests/",       "apps/",        "graphs/tasks/",    "graphs/run/", "graphs/model/",
      "graphs/plan/", "graphs/spec/", "nodes/catalogue.", "nodes/"};
  if (find_prefix_index(header, layers) < find_prefix_index(file, layers)) return false;
  if (!file.starts_with("nodes/") || !header.starts_with("nodes/")) return true;
  if (header.starts_with("nodes/contract/") ||
      fs::path(file).parent_path() == fs::path(header).parent_path())
    return true;
  return !file.starts_with("nodes/contract/") &&
         find_prefix_index(header, {"nodes/math/", "nodes/formats/"}) < 2;
}

TEST_CASE("the include rule rejects includes against the layer order") {
  CHECK(may_include("nodes/signal/fir.cpp", "nodes/math/dsp/fir.hpp"));
  CHECK(may_include("apps/cli/main.cpp", "graphs/run/run.hpp"));
  CHECK_FALSE(may_include("nodes/signal/fir.cpp", "nodes/events/ignored.hpp"));
  CHECK_FALSE(may_include("nodes/signal/fir.cpp", "nodes/catalogue.hpp"));
  CHECK_FALSE(may_include("nodes/math/dsp/fir.cpp", "nodes/signal/signal_node.hpp"));
  CHECK_FALSE(may_include("nodes/contract/node.hpp", "nodes/math/dsp/fir.hpp"));
  CHECK_FALSE(may_include("graphs/plan/plan.cpp", "graphs/run/run.hpp"));
  CHECK_FALSE(may_include("graphs/plan/plan.cpp", "yaml-cpp/yaml.h"));
  CHECK_FALSE(may_include("nodes/math/dsp/fir.cpp", "oneapi/tbb/parallel_for.h"));
}

TEST_CASE("all includes follow the layer order") {
  const fs::path root = AVRFLOW_SOURCE;
  int include_count = 0;
  for (const char* directory : {"nodes", "graphs", "apps"}) {
    for (const auto& entry : fs::recursive_directory_iterator(root / directory)) {
      const fs::path& path = entry.path();
      if (path.extension() != ".cpp" && path.extension() != ".hpp") continue;
      const std::string file = path.lexically_relative(root).generic_string();
      std::ifstream text(path);
      for (std::string line; std::getline(text, line);) {
        if (!line.starts_with("#include ")) continue;
        const std::size_t first = line.find_first_of("<\"") + 1;
        const std::string header = line.substr(first, line.find_first_of(">\"", first) - first);
        INFO(file << " includes " << header);
        CHECK(may_include(file, header));
        ++include_count;
      }
    }
  }
  CHECK(include_count > 100);
}

}  // namespace
