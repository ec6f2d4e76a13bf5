// Reads separately saved scores, such as those of the tasks of a job array.
#pragma once

#include "graphs/tasks/score/score.hpp"

namespace avrflow {

/// The suffix of one recording's score file in a result directory.
inline constexpr const char* score_file_suffix = ".score.json";

/// Reads a file that holds Score::build_summary as JSON.
Score read_score(const std::string& path);

/// Reads score files and result directories. Returns each score with its file path.
std::vector<std::pair<std::string, Score>> read_scores(std::span<const std::string> paths);

}  // namespace avrflow
