#include "graphs/run/cpu_quota.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace avrflow {

namespace {

/// Version 2 has "QUOTA PERIOD" in one file, and version 1 has two. No quota is "max", or -1.
double read_group_quota(const std::filesystem::path& directory) {
  double quota = 0;
  double period = 0;
  std::ifstream(directory / "cpu.max") >> quota >> period;
  std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
  std::ifstream(directory / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

std::optional<int> read_cpu_quota(const std::filesystem::path& root) {
  double core_count = INFINITY;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH. Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // A container may have its own group mounted as the root, so that `path` does not exist.
    std::filesystem::path directory = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    core_count = std::min(core_count, read_group_quota(directory));
    for (const auto& name : std::filesystem::path(path).relative_path())
      core_count = std::min(core_count, read_group_quota(directory /= name));
  }
  return core_count < 1e6 ? std::optional(static_cast<int>(std::ceil(core_count))) : std::nullopt;
}

}  // namespace avrflow
