#include "graphs/run/cpu_quota.hpp"

#include <unistd.h>
#include <fstream>

#include <map>
#include "tests/catch.hpp"

namespace avrflow {
namespace {

std::optional<int> read_quota_of_files(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("avrflow-quota-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    const auto path = root / (name == "cgroup" ? "proc/self" : "sys/fs/cgroup") / name;
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const auto quota = read_cpu_quota(root);
  remove_all(root);
  return quota;
}

TEST_CASE("the CPU quota is the lowest of a version 2 cgroup and its ancestors") {
  CHECK(read_quota_of_files({{"cgroup", "0::/"}, {"cpu.max", "150000 100000"}}) == 2);
  CHECK(read_quota_of_files({{"cgroup", "0::/a/b"},
                             {"a/cpu.max", "30000 10000"},
                             {"a/b/cpu.max", "max 100000"},
                             {"c/cpu.max", "1000 100000"}}) == 3);
  CHECK(!read_quota_of_files({{"cgroup", "0::/"}, {"cpu.max", "max 100000"}}));
  CHECK(!read_quota_of_files({}));
}

TEST_CASE("a version 1 quota is found where the container's group is the root") {
  const bool has_quota = GENERATE(false, true);
  CHECK(read_quota_of_files({{"cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1"},
                             {"cpu/cpu.cfs_quota_us", has_quota ? "20000" : "-1"},
                             {"cpu/cpu.cfs_period_us", "100000"}}) ==
        (has_quota ? std::optional(1) : std::nullopt));
}

}  // namespace
}  // namespace avrflow
