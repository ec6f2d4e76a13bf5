// The CPU quota of a container, which oneTBB ignores before version 2022.3.
#pragma once

#include <filesystem>
#include <optional>

namespace avrflow {

/// Returns the lowest quota of this process's cgroup and its ancestors, in cores, rounded up.
/// `root` contains `proc` and `sys`.
std::optional<int> read_cpu_quota(const std::filesystem::path& root = "/");

}  // namespace avrflow
