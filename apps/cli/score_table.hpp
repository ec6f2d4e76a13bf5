// Formats a score as a text table.
#pragma once

#include "graphs/tasks/score/score.hpp"

namespace avrflow::cli {

std::string format_score_table(const Score& score);

}  // namespace avrflow::cli
