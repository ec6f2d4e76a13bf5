// Text summaries of a model's architecture and training results.
#pragma once

#include "graphs/model/model.hpp"

namespace avrflow {

/// The hyperparameters and the expected error rates, one item per line.
std::string describe_model(const Model& model);

/// Warnings about low recall, an unreliable validation estimate or a timing offset.
std::vector<std::string> get_training_warnings(const Model& model);

}  // namespace avrflow
