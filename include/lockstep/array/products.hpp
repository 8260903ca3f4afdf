// Sums of products: matrix products, contractions, and convolution along one axis. See docs/linalg.md.
#pragma once

#include <lockstep/array/handle.hpp>

#include <string_view>

namespace lockstep {

/// Python's `a @ b`. The last two axes are matrices and the others broadcast; a 1-D operand is a vector. Integers wrap,
/// and booleans use "and" and "or". In `strict` mode each element is `fma` in k order, the same on every device.
[[nodiscard]] array matmul(const array& a, const array& b);
/// Over the last axis of `a` and the last but one of `b`, or its only one. With a single number, the plain product.
[[nodiscard]] array dot(const array& a, const array& b);
/// Over the last axis of each.
[[nodiscard]] array inner(const array& a, const array& b);
/// Of the two, flattened.
[[nodiscard]] array outer(const array& a, const array& b);
/// The sum of `conj(a) * b`, both flattened.
[[nodiscard]] array vdot(const array& a, const array& b);
/// The sum of `conj(a) * b` along an axis of each. The other axes broadcast.
[[nodiscard]] array vecdot(const array& a, const array& b, int axis = -1);
/// Stacks of matrices times stacks of vectors. `vecmat` conjugates its vectors.
[[nodiscard]] array matvec(const array& matrices, const array& vectors);
[[nodiscard]] array vecmat(const array& vectors, const array& matrices);

/// Over the last `count` axes of `a` and the first of `b`.
[[nodiscard]] array tensordot(const array& a, const array& b, int count = 2);
[[nodiscard]] array tensordot(const array& a, const array& b, const std::vector<int>& a_axes,
                              const std::vector<int>& b_axes);
/// NumPy's notation, as in `einsum("...ij,...j->...i", {a, x})`. It contracts pairs, the one that shrinks most first.
[[nodiscard]] array einsum(std::string_view subscripts, std::vector<array> operands);

[[nodiscard]] array kron(const array& a, const array& b);
/// The sum along a diagonal, which is above the main one for a positive offset.
[[nodiscard]] array trace(const array& a, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);

/// The shifts that `convolve` and `correlate` keep: all, as many as the longer operand has, or those of full overlap.
enum class overlap : std::uint8_t { full, same, valid };

/// Of two 1-D arrays, summed directly.
[[nodiscard]] array convolve(const array& a, const array& v, overlap mode = overlap::full);
[[nodiscard]] array correlate(const array& a, const array& v, overlap mode = overlap::valid);

/// NumPy's keywords for `cov`.
struct covariance_options {
  std::optional<array> y{};  ///< more variables
  bool rowvar = true;        ///< whether each row is a variable, and each column an observation
  double ddof = 1;
  std::optional<array> fweights{}, aweights{};
  std::optional<dtype> type{};  ///< by default at least float64
};

[[nodiscard]] array cov(const array& m, const covariance_options& options = {});
[[nodiscard]] array corrcoef(const array& m, const covariance_options& options = {});

}  // namespace lockstep
