#include "nodes/math/learning/gradient_basis.hpp"

#include <Eigen/Eigenvalues>
#include <bit>

namespace avrflow {

namespace {

/// The eigendecomposition of a longer side would take more time than the training steps.
constexpr Index max_side_length = 160;
constexpr Index steps_per_covariance_update = 2;
constexpr Index steps_per_basis_update = 64;
constexpr float covariance_decay = 0.98F;

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<Matrix> view_matrix(std::span<float> values, WeightMatrix matrix) {
  return {values.data() + matrix.offset, matrix.row_count, matrix.column_count};
}

Eigen::Map<const Matrix> view_matrix(std::span<const float> values, WeightMatrix matrix) {
  return {values.data() + matrix.offset, matrix.row_count, matrix.column_count};
}

auto view_eigenvectors(auto& side) {
  return view_matrix(std::span(side.eigenvectors), {0, side.size, side.size});
}

auto view_covariance(auto& side) {
  return view_matrix(std::span(side.covariance), {0, side.size, side.size});
}

/// Returns the squared products of the old eigenvectors with the new ones.
Matrix update_eigenvectors(auto& side) {
  const Matrix updated =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>(view_covariance(side)).eigenvectors();
  const Matrix overlap = (view_eigenvectors(side).transpose() * updated).cwiseAbs2();
  view_eigenvectors(side) = updated;
  return overlap;
}

}  // namespace

GradientBasis::Side::Side(Index length)
    : size(length <= max_side_length ? length : 0),
      covariance(size * size),
      eigenvectors(size * size) {
  view_eigenvectors(*this).setIdentity();
}

GradientBasis::GradientBasis(WeightMatrix matrix)
    : matrix_(matrix), rows_(matrix.row_count), columns_(matrix.column_count) {}

void GradientBasis::add_gradient(std::span<const float> gradient, Index step,
                                 std::span<float> first_moment, std::span<float> second_moment) {
  if (step % steps_per_covariance_update != 0) return;
  const auto g = view_matrix(gradient, matrix_);
  if (rows_.size > 0) (view_covariance(rows_) *= covariance_decay).noalias() += g * g.transpose();
  if (columns_.size > 0)
    (view_covariance(columns_) *= covariance_decay).noalias() += g.transpose() * g;
  // The gradient changes fastest in the first steps.
  if (step % steps_per_basis_update != 0 && !std::has_single_bit(static_cast<std::uint64_t>(step)))
    return;
  rotate_from_basis(first_moment);
  auto variance = view_matrix(second_moment, matrix_);
  if (rows_.size > 0) variance = update_eigenvectors(rows_).transpose() * variance;
  if (columns_.size > 0) variance = variance * update_eigenvectors(columns_);
  rotate_to_basis(first_moment);
}

void GradientBasis::rotate_to_basis(std::span<float> values) const {
  auto x = view_matrix(values, matrix_);
  if (rows_.size > 0) x = view_eigenvectors(rows_).transpose() * x;
  if (columns_.size > 0) x = x * view_eigenvectors(columns_);
}

void GradientBasis::rotate_from_basis(std::span<float> values) const {
  auto x = view_matrix(values, matrix_);
  if (rows_.size > 0) x = view_eigenvectors(rows_) * x;
  if (columns_.size > 0) x = x * view_eigenvectors(columns_).transpose();
}

}  // namespace avrflow
