// Chooses the same wave of a multiphasic event each time that its shape recurs.
#pragma once

#include <optional>
#include "nodes/math/eigen.hpp"

namespace avrflow {

/// Keeps a template of each recent shape, centred on the wave that was chosen for it.
class WaveSelector {
 public:
  /// `wave_width` is the half-width of a wave, in frames.
  WaveSelector(int template_count, double wave_width);

  /// The frames that `select_wave` reads on each side of the search range.
  Index get_context() const { return context_; }

  /// Returns the interpolated position of a peak of abs(response), in frames from the start of
  /// `response`, which covers the search range and the context. Returns nullopt if there is no
  /// peak. The templates change only if `updates_templates` is set.
  std::optional<float> select_wave(std::span<const float> response, bool updates_templates);

 private:
  static constexpr int shape_length = 16;
  static constexpr int centre = shape_length / 2;
  using WaveShape = Eigen::Vector<float, shape_length>;

  struct Peak {
    float position;
    float magnitude;
  };

  bool matches_template(const WaveShape& shape, Index index) const;
  void find_peaks(std::span<const float> response);
  /// Returns the response around `position`, with norm 1.
  WaveShape sample_shape(std::span<const float> response, float position) const;
  void update_template(Index index, const WaveShape& shape);

  Eigen::Array<float, shape_length, 1> shape_offsets_;  ///< In frames.
  Index context_;
  std::vector<Index> peak_indices_;
  std::vector<Peak> peaks_;  ///< In order of decreasing magnitude.
  Eigen::Matrix<float, shape_length, Eigen::Dynamic> templates_;  ///< Each column has norm 1.
  Eigen::ArrayXf weights_;  ///< The decaying count of each template's events; 0 if it is unused.
};

}  // namespace avrflow
