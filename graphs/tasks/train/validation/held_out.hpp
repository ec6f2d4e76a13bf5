// A model's detections on recordings that it was not trained on, and their errors.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/run/run.hpp"
#include "nodes/math/risk/calibration.hpp"
#include "nodes/math/risk/scorer.hpp"

namespace avrflow {

/// The detections in one recording, down to a low threshold. Their scores are uncalibrated sums.
struct HeldOutRecording {
  std::size_t part_index = 0;  ///< In Folds::parts.
  ScoringRule rule;
  std::vector<Event> detections;
  std::vector<Event> labels;  ///< With the model's class indices.
  std::vector<Range> ignored;
};

/// Runs `model` on `recording`, after inverting the channels for which `flip` is 1.
HeldOutRecording detect_held_out(const Model& model, Recording recording,
                                 const std::vector<double>& flip);

/// One calibration for each class.
std::vector<Calibration> fit_calibrations(std::span<const HeldOutRecording> recordings,
                                          int class_count);

/// The errors of the detections whose probability reaches `level`, which has one value or one per
/// class.
Counts count_errors(const HeldOutRecording& recording, std::span<const Calibration> calibrations,
                    std::span<const double> level);

/// The total cost of the errors, averaged over the thresholds near the best one. It varies much
/// less between trainings than the cost at one threshold. For intervals, it is scaled as
/// 1 - F1 is, so that detecting nothing is never best.
double compute_smoothed_cost(std::span<const HeldOutRecording> recordings, int class_count);

/// The errors of all detections.
std::vector<Counts> count_errors_by_class(std::span<const HeldOutRecording> recordings,
                                          int class_count);

}  // namespace avrflow
