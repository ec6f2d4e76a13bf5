// The first candidate of a training, and the variants that are tried on it in turn.
#pragma once

#include "graphs/tasks/train/recipe/candidate.hpp"
#include "graphs/tasks/train/setup.hpp"

namespace avrflow {

/// What a variant must show on the folds to be chosen.
enum class Criterion {
  no_clear_harm,  ///< The data shows that it does not change what counts as an event.
  within_noise,   ///< It imitates subjects that the folds may lack.
  no_harm,        ///< It makes detection cheaper.
  small_gain,  ///< It drops an augmentation that helps some data sets as much as it harms others.
  gain,
  large_gain,     ///< It changes what counts as an event.
  sign_evidence,  ///< `no_clear_harm` if the labelled events have both signs, or else `large_gain`.
};

struct Variant {
  std::string name;
  Criterion criterion;
  /// Leaves the candidate unchanged if the variant does not apply to it.
  std::function<void(Candidate&)> apply;
};

Candidate derive_first_candidate(const TrainingSetup& setup);

/// In order of importance, since a low effort tries only the first ones.
std::vector<Variant> list_variants(const TrainingSetup& setup);

}  // namespace avrflow
