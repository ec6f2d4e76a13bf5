// Writes part of a planned graph as a graph file: a trained model, or the front end of one.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/plan/plan.hpp"

namespace avrflow {

/// The model's nodes, prepared for its declared input or for `rate`. `model` must outlive the plan.
Plan plan_model(const Model& model, Job& job, std::optional<double> rate = {});

/// The nodes from the recording to `training`, followed by the trained network and decoder. `input`
/// has the settings that come from the recordings: the requested channels and `keep_constant`.
Graph extract_model(const Plan& plan, const Stage& training, const TrainingResult& training_result,
                    InputSpec input);

/// The graph that gives the input of the model's network. It does not resample.
Graph extract_front_end(const Model& model);

}  // namespace avrflow
