// Checks the counted risk by brute force, and the losses by formula and by finite differences.
#include "nodes/math/risk/risk.hpp"
#include "nodes/math/random.hpp"
#include "nodes/math/risk/calibration.hpp"
#include "nodes/math/risk/loss.hpp"
#include "nodes/math/risk/matching.hpp"
#include "nodes/math/risk/scorer.hpp"
#include "tests/catch.hpp"

namespace avrflow {
namespace {

std::vector<Event> draw_random_events(Random& random, Index max_count, Index length) {
  std::vector<Event> events(random.draw_index(max_count + 1));
  for (Event& event : events) event.sample = random.draw_index(length);
  std::ranges::sort(events, {}, &Event::sample);
  return events;
}

/// Returns the maximum pair count and its negated minimum total distance, by exhaustive search.
std::pair<Index, Index> find_best_pairing(std::span<const Event> labels,
                                          const std::vector<Event>& detections, Index tolerance,
                                          unsigned matched_mask = 0) {
  if (labels.empty()) return {};
  auto best = find_best_pairing(labels.subspan(1), detections, tolerance, matched_mask);
  for (std::size_t i = 0; i < detections.size(); ++i) {
    const Index distance = std::abs(detections[i].sample - labels[0].sample);
    if (matched_mask >> i & 1 || distance > tolerance) continue;
    const auto rest =
        find_best_pairing(labels.subspan(1), detections, tolerance, matched_mask | 1U << i);
    best = std::max(best, {rest.first + 1, rest.second - distance});
  }
  return best;
}

Counts count_outcomes(const std::vector<Event>& labels, const std::vector<Event>& detections,
                      Index tolerance, const Costs& costs = {},
                      const std::vector<Range>& ignored = {}) {
  return evaluate_events(labels, detections, ignored, {tolerance, {}, costs}, 1).total;
}

TEST_CASE("the scorer maximises the pair count, then minimises the displacement") {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Index tolerance = random.draw_index(6);
    auto labels = draw_random_events(random, 7, 30);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    const auto detections = draw_random_events(random, 7, 30);
    const auto [pair_count, negated_distance] = find_best_pairing(labels, detections, tolerance);
    const Counts counts = count_outcomes(labels, detections, tolerance);
    const auto unmatched_count = std::ranges::count_if(detections, [&](const Event& event) {
      return std::ranges::none_of(labels, [&](const Event& label) {
        return std::abs(label.sample - event.sample) <= tolerance;
      });
    });
    CAPTURE(trial);
    REQUIRE(counts.hits == pair_count);
    REQUIRE(counts.total_distance == -negated_distance);
    REQUIRE(counts.misses == std::ssize(labels) - pair_count);
    REQUIRE(counts.false_alarms == unmatched_count);
    REQUIRE(counts.multiples == std::ssize(detections) - pair_count - unmatched_count);
  }
}

TEST_CASE("counting alone gives the counts of the nearest pairs") {
  Random random(GENERATE(range(0, 100)));
  const auto draw_events = [&] {
    std::vector<Event> events(random.draw_index(40));
    for (Event& event : events) event.sample = random.draw_index(300);
    return events;
  };
  const std::vector<Event> labels = draw_events();
  const std::vector<Event> detections = draw_events();
  const std::vector<Range> ignored(random.draw_index(2), {100, 120});
  const auto count_outcomes = [&, tolerance = random.draw_index(30)](bool is_count_only) {
    const Counts counts =
        evaluate_events(labels, detections, ignored,
                        {.tolerance = tolerance, .is_count_only = is_count_only}, 1)
            .total;
    return std::vector{counts.hits, counts.misses, counts.false_alarms, counts.multiples};
  };
  CHECK(count_outcomes(true) == count_outcomes(false));
}

TEST_CASE("the scorer excludes labels and detections in an ignored range") {
  const Counts counts = count_outcomes({{10}, {50}, {90}}, {{11}, {60}, {120}}, 2, {}, {{40, 70}});
  CHECK(counts.hits == 1);
  CHECK(counts.misses == 1);
  CHECK(counts.false_alarms == 1);
}

Loss create_test_loss(LossType loss_type, double radius, double centring = 0) {
  Loss loss;
  loss.loss_type = loss_type;
  loss.costs = {.miss = 2, .false_alarm = 1.5, .multiple = 0.7, .displacement = {0.2, 0.5}};
  loss.radius = radius;
  loss.centring = centring;
  return loss;
}

double evaluate_loss(Loss& loss, const std::vector<float>& logits,
                     const std::vector<double>& labels) {
  std::vector<float> gradient(logits.size());
  return loss(logits, labels, {0, std::ssize(logits)}, gradient);
}

TEST_CASE("every loss's gradient matches finite differences") {
  Random random(2);
  for (std::size_t loss_type = 0; loss_type < names(LossType{}).size(); ++loss_type)
    for (const double radius : {0.0, 1.0, 2.6}) {
      Loss loss = create_test_loss(static_cast<LossType>(loss_type), radius, radius > 2 ? 1.5 : 0);
      const std::vector<double> labels{0, 5.3, 8, 9, 17.5, 23};
      std::vector<float> logits(24);
      // Spaced so that the perturbation does not change which logit is the largest.
      for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = 0.2F * (i * 7 % 24) - 3;
      logits[random.draw_index(24)] = missing;
      std::vector<float> gradient(logits.size());
      loss(logits, labels, {0, 24}, gradient);
      for (std::size_t i = 0; i < logits.size(); ++i) {
        constexpr float perturbation = 1.0F / 64;
        auto increased = logits;
        auto decreased = logits;
        increased[i] += perturbation;
        decreased[i] -= perturbation;
        CAPTURE(names(LossType{})[loss_type], radius, i);
        CHECK(std::abs(gradient[i] - (evaluate_loss(loss, increased, labels) -
                                      evaluate_loss(loss, decreased, labels)) /
                                         (2 * perturbation)) < 1e-3);
      }
    }
}

TEST_CASE("the AVR losses match their formulas") {
  const std::vector<double> y{0.1, 0.3, 0.6, 0.2, 0.05};
  std::vector<float> logits(y.size());
  std::ranges::transform(y, logits.begin(), [](double p) { return std::log(p / (1 - p)); });
  const double sum = 0.3 + 0.6 + 0.2;
  const double miss_probability = 0.7 * 0.4 * 0.8;
  const double squares = 1.5 * (0.01 + 0.0025) + 0.5 * (0.09 + 0.04) + 0.7 * (0.18 + 0.06 + 0.12);
  const auto check_loss = [&](LossType loss_type, double expected) {
    Loss loss = create_test_loss(loss_type, 1);
    CHECK(std::abs(evaluate_loss(loss, logits, {2}) - expected) < 1e-5);
  };
  check_loss(LossType::sum, 2 * (1 - sum) * (1 - sum) + squares);
  check_loss(LossType::product, 2 * miss_probability * miss_probability + squares);
  check_loss(
      LossType::log_product,
      -1.5 * std::log(0.9 * 0.95) - 2 * std::log(1 - miss_probability) - 0.5 * std::log(0.7 * 0.8));
  // The probability that exactly one output fires, without and with the displacement weights.
  const double single = 0.3 * 0.4 * 0.8 + 0.7 * 0.6 * 0.8 + 0.7 * 0.4 * 0.2;
  const double weighted_single =
      0.7 * 0.6 * 0.8 + std::exp(-0.5) * (0.3 * 0.4 * 0.8 + 0.7 * 0.4 * 0.2);
  check_loss(LossType::log_single, -1.5 * std::log(0.9 * 0.95) -
                                       2 * std::log(1 - miss_probability) -
                                       0.7 * std::log(single / (1 - miss_probability)) -
                                       std::log(weighted_single / single));
  check_loss(LossType::sqe, 2 * 0.16 + 1.5 * (0.01 + 0.09 + 0.04 + 0.0025));
}

TEST_CASE("calibration recovers the mapping that generated the hits") {
  const Calibration truth{1.6, -3.5};
  Random random(3);
  std::vector<ScoredDetection> detections(20000);
  for (ScoredDetection& detection : detections) {
    detection.sum = static_cast<float>(random.draw_uniform(0.01, 1.3));
    detection.is_hit = random.draw_bernoulli(truth.compute_probability(detection.sum));
  }
  const Calibration fitted = fit_calibration(detections);
  for (const double sum : {0.05, 0.3, 0.5, 0.8, 1.2}) {
    CHECK(std::abs(fitted.compute_probability(sum) - truth.compute_probability(sum)) < 0.02);
    CHECK(std::abs(fitted.compute_sum(fitted.compute_probability(sum)) - sum) < 1e-9);
  }
  for (ScoredDetection& detection : detections) detection.is_hit = true;
  CHECK(fit_calibration(detections).compute_probability(0.249) < 0.5);
}

TEST_CASE("a label next to a missing frame has a loss weight of 0.25") {
  Loss loss = create_test_loss(LossType::log_product, 1);
  const double full = evaluate_loss(loss, {-80, 0.5F, -1}, {1});
  CHECK(full > 0.1);
  CHECK(std::abs(evaluate_loss(loss, {missing, 0.5F, -1}, {1}) - full / 4) < 1e-6);
}

TEST_CASE("the exact loss equals the counted cost for outputs of 0 and 1") {
  Random random(3);
  Loss loss = create_test_loss(LossType::exact, 2);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<float> logits(40, -40);
    std::vector<Event> detections;
    for (Index i = 0; i < 40; ++i)
      if (random.draw_bernoulli(0.25)) logits[i] = 40, detections.push_back({i});
    const Counts counts = count_outcomes({{4}, {12}, {30}}, detections, 2, loss.costs);
    CHECK(std::abs(evaluate_loss(loss, logits, {4, 12, 30}) - counts.compute_cost(loss.costs)) <
          1e-4);
  }
}

TEST_CASE("the losses of adjacent crops sum to the loss of the full range") {
  Random random(4);
  std::vector<float> logits(60);
  for (float& logit : logits) logit = static_cast<float>(random.draw_normal());
  const std::vector<double> labels{7, 19, 20.6, 31, 44};
  for (std::size_t loss_type = 0; loss_type < names(LossType{}).size(); ++loss_type) {
    Loss loss = create_test_loss(static_cast<LossType>(loss_type), 2, 1);
    std::vector<float> full(60);
    std::vector<float> left(60);
    std::vector<float> right(60);
    const double crop_loss_sum =
        loss(logits, labels, {0, 20}, left) + loss(logits, labels, {20, 60}, right);
    CHECK(std::abs(crop_loss_sum - loss(logits, labels, {0, 60}, full)) < 1e-4);
    for (std::size_t i = 0; i < 60; ++i) CHECK(std::abs(left[i] + right[i] - full[i]) < 1e-6);
  }
}

}  // namespace
}  // namespace avrflow
