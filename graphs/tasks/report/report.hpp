// An HTML page of a detector's output and errors on recordings.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/run/run.hpp"

namespace avrflow {

/// Returns a self-contained HTML page, under 10 MB for any recording length. Labels are optional.
/// Each recording is read twice.
std::string report(const Model& model, std::span<Recording> recordings,
                   const RiskOptions& risk = {}, const RunOptions& options = {});

}  // namespace avrflow
