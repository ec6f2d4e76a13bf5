// The eigenbasis in which the SOAP optimiser runs Adam (Vyas and others, 2024).
#pragma once

#include <span>
#include <vector>
#include "nodes/contract/signal.hpp"

namespace avrflow {

/// A row-major matrix within the weights.
struct WeightMatrix {
  Index offset = 0;
  Index row_count = 0;
  Index column_count = 0;
};

/// The eigenvectors of the running means of G G' and G' G, where G is the gradient of one matrix.
/// Adjacent taps and ReLU outputs are strongly correlated, and this basis decorrelates them.
///
/// Each span has one value per weight of the network; only the matrix's own values are accessed.
class GradientBasis {
 public:
  explicit GradientBasis(WeightMatrix matrix);

  /// At some steps, recomputes the basis and converts Adam's moments to the new one.
  void add_gradient(std::span<const float> gradient, Index step, std::span<float> first_moment,
                    std::span<float> second_moment);
  void rotate_to_basis(std::span<float> values) const;
  void rotate_from_basis(std::span<float> values) const;

 private:
  /// Square matrices for the rows or the columns. They are empty if that side is not rotated.
  struct Side {
    explicit Side(Index length);

    Index size;
    std::vector<float> covariance;
    std::vector<float> eigenvectors;
  };

  WeightMatrix matrix_;
  Side rows_;
  Side columns_;
};

}  // namespace avrflow
