#include "nodes/math/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace avrflow {
namespace {

constexpr double scan_ratio = std::numbers::sqrt2;
constexpr int max_scan_step_count = 60;
constexpr int max_worse_step_count = 6;
constexpr int grid_interval_count = 16;
constexpr int refinement_count = 6;

double round_to_four_digits(double x) {
  if (x == 0) return 0;
  const double shift = 3 - std::floor(std::log10(std::abs(x)));
  const double power = std::pow(10, std::abs(shift));
  return shift > 0 ? std::round(x * power) / power : std::round(x / power) * power;
}

class CoordinateSearch {
 public:
  CoordinateSearch(const std::function<double(const Point&)>& objective,
                   const std::vector<SearchAxis>& axes)
      : objective_(objective), axes_(axes) {}

  Point find_minimum(Point point) {
    while (select_best_candidate(point, scan_all_axes(point))) continue;
    double ratio = scan_ratio;
    for (int i = 0; i < refinement_count; ++i) {
      ratio = std::sqrt(ratio);
      while (select_best_candidate(point, generate_axis_steps(point, ratio, 0)) ||
             select_best_candidate(point, generate_diagonal_steps(point, ratio)))
        continue;
    }
    return point;
  }

 private:
  double evaluate_objective(const Point& point) {
    const auto cached = objective_cache_.find(point);
    return cached != objective_cache_.end() ? cached->second
                                            : objective_cache_[point] = objective_(point);
  }

  Point move_point(Point point, std::size_t axis, double coordinate) const {
    const auto [low, high, is_integer] = axes_[axis];
    point[axis] = std::clamp(is_integer ? std::round(coordinate) : round_to_four_digits(coordinate),
                             low, high);
    return point;
  }

  bool select_best_candidate(Point& point, const std::vector<Point>& candidates) {
    const double initial_value = evaluate_objective(point);
    for (const Point& candidate : candidates)
      if (evaluate_objective(candidate) < evaluate_objective(point)) point = candidate;
    return evaluate_objective(point) < initial_value;
  }

  /// Returns the objective by coordinate along `axis`. The scan continues over plateaus, since the
  /// objective may be constant in a wide region around `point`.
  std::map<double, double> scan_axis(const Point& point, std::size_t axis) {
    std::map<double, double> values_by_coordinate{{point[axis], evaluate_objective(point)}};
    const auto evaluate_coordinate = [&](double coordinate) {
      const Point trial = move_point(point, axis, coordinate);
      return values_by_coordinate[trial[axis]] = evaluate_objective(trial);
    };
    for (const double origin : point[axis] == 0 ? Point{1, -1} : Point{point[axis]})
      for (const double ratio : {scan_ratio, 1 / scan_ratio}) {
        double min_value = evaluate_objective(point);
        for (int i = 0, worse_step_count = 0;
             i <= max_scan_step_count && worse_step_count < max_worse_step_count; ++i) {
          const double trial = evaluate_coordinate(origin * std::pow(ratio, i));
          worse_step_count += trial > min_value;
          min_value = std::min(min_value, trial);
        }
      }
    if (const SearchAxis& range = axes_[axis]; std::isfinite(range.high - range.low))
      for (int i = 0; i <= grid_interval_count; ++i)
        evaluate_coordinate(std::lerp(range.low, range.high, 1.0 * i / grid_interval_count));
    return values_by_coordinate;
  }

  /// Returns the best point along each axis. The centre of a plateau generalises best.
  std::vector<Point> scan_all_axes(const Point& point) {
    std::vector<Point> best_points;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const auto values_by_coordinate = scan_axis(point, axis);
      const auto first = std::ranges::min_element(values_by_coordinate, {},
                                                  [](auto& entry) { return entry.second; });
      const auto end = std::find_if(first, values_by_coordinate.end(),
                                    [&](auto& entry) { return entry.second > first->second; });
      const auto plateau_size = std::distance(first, end);
      const auto plateau_offset = first == values_by_coordinate.begin() ? plateau_size - 1
                                  : end == values_by_coordinate.end()   ? 0
                                                                        : plateau_size / 2;
      best_points.emplace_back(point)[axis] = std::next(first, plateau_offset)->first;
    }
    return best_points;
  }

  /// Returns the points one step in each direction along each axis from `first_axis` on.
  std::vector<Point> generate_axis_steps(const Point& point, double ratio,
                                         std::size_t first_axis) const {
    std::vector<Point> neighbours;
    for (std::size_t axis = first_axis; axis < axes_.size(); ++axis) {
      const double magnitude = point[axis] == 0 ? 1 : std::abs(point[axis]);
      const double step = std::max(magnitude * (ratio - 1), axes_[axis].is_integer ? 1.0 : 0.0);
      neighbours.push_back(move_point(point, axis, point[axis] + step));
      neighbours.push_back(move_point(point, axis, point[axis] - step));
    }
    return neighbours;
  }

  /// Steps along two axes at once, for coupled parameters such as filter width and threshold.
  std::vector<Point> generate_diagonal_steps(const Point& point, double ratio) const {
    std::vector<Point> neighbours;
    const std::vector<Point> axis_steps = generate_axis_steps(point, ratio, 0);
    for (std::size_t i = 0; i < axis_steps.size(); ++i)
      for (const Point& diagonal_step : generate_axis_steps(axis_steps[i], ratio, i / 2 + 1))
        neighbours.push_back(diagonal_step);
    return neighbours;
  }

  const std::function<double(const Point&)>& objective_;
  const std::vector<SearchAxis>& axes_;
  std::map<Point, double> objective_cache_;
};

}  // namespace

Point minimise_objective(const std::function<double(const Point&)>& objective,
                         const std::vector<SearchAxis>& axes, Point start) {
  return CoordinateSearch(objective, axes).find_minimum(std::move(start));
}

}  // namespace avrflow
