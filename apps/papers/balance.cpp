#include <array>

#include "apps/papers/surface.hpp"
#include "apps/papers/trial.hpp"
#include "graphs/run/thread_pool.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/math/learning/optimiser.hpp"
#include "nodes/math/network/backprop.hpp"
#include "nodes/math/random.hpp"
#include "nodes/math/risk/loss.hpp"

namespace avrflow::papers {
namespace {

constexpr int input_count = 10;
constexpr int trials_per_seed = 20;

struct PublishedResult {
  const char* momentum;
  double mean;
  double sd;
};

struct PatternSet {
  const char* key;
  const char* name;
  bool has_negatives;
  std::array<PublishedResult, 2> published;  ///< The paper's table 1.
};

constexpr std::array<PatternSet, 2> pattern_sets{{
    {"one_n", "1-N", false, {{{"0.0", 9639, 1913}, {"0.5", 4513, 908}}}},
    {"n_n", "N-N", true, {{{"0.0", 444, 38}, {"0.5", 248, 39}}}},
}};

/// A logistic unit that separates the unit vectors from zero and, if `has_negatives`, from their
/// negatives.
class LogisticUnit {
 public:
  LogisticUnit(const PatternSet& set, double momentum, Random random)
      : pattern_range_{0, input_count + 1 + (set.has_negatives ? input_count : 0)},
        patterns_(input_count, pattern_range_),
        optimiser_({.method = Method::sgd, .rate = 0.1, .momentum = momentum, .anneal = false}) {
    const SignalSpan x = patterns_.get_span();
    fill_signal(x, 0);
    for (int i = 0; i < input_count; ++i) {
      targets_.push_back(i);
      *x.at(i, i) = 1;
      if (set.has_negatives) *x.at(i, input_count + 1 + i) = -1;
    }
    for (float& weight : network_.weights) weight = static_cast<float>(random.draw_uniform(-1, 1));
    loss_.loss_type = LossType::sqe;
  }

  /// Returns the mean squared error against the number of patterns presented. Stops when a
  /// threshold of 0.5 classifies every pattern correctly.
  Line train_until_separated() {
    Line curve;
    for (Index presentation_count = 0;; presentation_count += pattern_range_.size()) {
      const auto logits = compute_logits(pattern_range_);
      const double error = loss_(logits, targets_, pattern_range_,
                                 output_gradient_.reset_range(1, pattern_range_)[0]);
      curve.vertices.push_back(
          {static_cast<double>(presentation_count), error / pattern_range_.size()});
      const auto is_positive = [](float logit) { return logit > 0; };
      if (std::ranges::all_of(logits.first(input_count), is_positive) &&
          std::ranges::none_of(logits.subspan(input_count), is_positive))
        return curve;
      for (Index pattern = 0; pattern < pattern_range_.end; ++pattern) train_on_pattern(pattern);
    }
  }

 private:
  std::span<const float> compute_logits(Range patterns) {
    backprop_.set_weights(network_.weights);
    return backprop_.compute_logits(patterns_.get_view().slice_frames(patterns), patterns)[0];
  }

  void train_on_pattern(Index pattern) {
    const Range single_pattern{pattern, pattern + 1};
    const SignalSpan output_gradient = output_gradient_.reset_range(1, single_pattern);
    loss_(compute_logits(single_pattern), std::span(targets_).first(pattern < input_count ? 1 : 0),
          {0, 1}, output_gradient[0]);
    gradient_.assign(network_.weights.size(), 0);
    backprop_.accumulate_gradient(output_gradient, gradient_);
    optimiser_.update_weights(network_.weights, gradient_);
  }

  Range pattern_range_;
  Signal patterns_;              ///< One frame per pattern.
  std::vector<double> targets_;  ///< The frames whose target is 1.
  Network network_{input_count, {{.activation = Activation::logistic}}};
  Backprop backprop_{network_};
  Loss loss_;
  Optimiser optimiser_;
  Signal output_gradient_;
  std::vector<float> gradient_;
};

Value measure_learning_time(const PatternSet& set, const PublishedResult& published_result,
                            const ExperimentSetup& setup) {
  std::vector<Value> trials(static_cast<std::size_t>(setup.seed_count) * trials_per_seed);
  ThreadPool(setup.thread_count).run_parallel_for(static_cast<int>(trials.size()), [&](int i) {
    throw_if_cancelled();
    const Random random = Random(setup.seed + i / trials_per_seed)[i % trials_per_seed];
    const Line curve =
        LogisticUnit(set, decode_as<double>(encode(published_result.momentum)), random)
            .train_until_separated();
    trials[i] = Value::map({{"time", encode(curve.vertices.back().x)}});
  });
  const Value summary = summarise_metrics(trials);
  return Value::map({{"mean", summary["time"]},
                     {"sd", summary["time_sd"]},
                     {"paper", Value::map({{"mean", encode(published_result.mean)},
                                           {"sd", encode(published_result.sd)}})}});
}

}  // namespace

ExperimentResult run_balance_experiment(const ExperimentSetup& setup) {
  ExperimentResult result;
  result.table = {{"", "momentum 0", "the paper", "momentum 0.5", "the paper"}};
  const auto format_learning_time = [](const Value& v) {
    return format_mean(v, "mean", 0) + " ± " + format_mean(v, "sd", 0);
  };
  Panel curves{"Both sets, from the same initial weights", "patterns presented",
               "squared error per pattern"};
  curves.log_x = true;
  for (const PatternSet& set : pattern_sets) {
    Value& row = result.metrics.set_item(set.key, Value::map());
    result.table.push_back({set.name});
    for (const PublishedResult& published_result : set.published) {
      const Value& time = row.set_item(published_result.momentum,
                                       measure_learning_time(set, published_result, setup));
      result.table.back().insert(result.table.back().end(),
                                 {format_learning_time(time), format_learning_time(time["paper"])});
    }
    Line& curve = curves.lines.emplace_back(
        LogisticUnit(set, 0, Random(setup.seed)[0]).train_until_separated());
    curve.name = set.name;
    curve.vertices.erase(curve.vertices.begin());
  }
  result.caption = fmt::format(
      "Patterns presented until all are classified correctly: mean ± sd over {} trials.",
      setup.seed_count * trials_per_seed);

  const ErrorSurface imbalanced_surface("1-N", {-0.1F, 0.1F, 1, 2});
  const ErrorSurface balanced_surface("N-N", {-2, -1, -0.1F, 0.1F, 1, 2});
  result.metrics.set_item("surfaces", Value::map({{"one_n", imbalanced_surface.build_summary()},
                                                  {"n_n", balanced_surface.build_summary()}}));
  result.figures = {{"balance_surfaces", render_figure({imbalanced_surface.plot_wireframe(),
                                                        balanced_surface.plot_wireframe(),
                                                        imbalanced_surface.plot_gradient_field(),
                                                        balanced_surface.plot_gradient_field()},
                                                       2, 380)},
                    {"balance_learning", render_figure({curves}, 1, 280)}};
  return result;
}

}  // namespace avrflow::papers
