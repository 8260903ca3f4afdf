// What the solvers and norms need of the factorisations. `call` is the public name for messages, without "ls::".
#pragma once

#include <lockstep/array/linalg.hpp>

#include "numpy/linalg/support.hpp"

namespace lockstep::arrays::algebra {

/// Both throw `linalg_error`.
void require_matrices(const char* call, const array& a);
void require_square(const char* call, const array& a);

/// A stack of identity matrices like the square ones of `a`. It is a read-only view.
[[nodiscard]] array identity_like(const array& a);

/// Gaussian elimination with row pivoting, of square matrices that are real or complex.
class lu_factors {
public:
  lu_factors(const char* call, const array& a);

  /// For matrices `b` of the same type. A singular matrix gives infinities and NaN, unless it is `checked`.
  [[nodiscard]] array solve(const array& b, bool checked = true) const;
  /// Their product along the last axis is the determinant.
  [[nodiscard]] array signed_pivots() const;

private:
  const char* call_;
  array factors_, pivots_, status_;
};

enum class singular_vectors : std::uint8_t { none, thin, full };

[[nodiscard]] linalg::svd_result decomposed(const char* call, const array& a, singular_vectors wanted);

}  // namespace lockstep::arrays::algebra
