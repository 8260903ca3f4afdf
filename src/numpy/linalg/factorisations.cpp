// The factorisations as routines. The libraries store by columns, so each gets the transposed matrices, and the
// results here are transposed too until they are returned.
#include "numpy/linalg/factorisations.hpp"

#include <lockstep/array/matrices.hpp>
#include <lockstep/array/padding.hpp>

#include "routines/library/library.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::arrays::algebra {
namespace {

using ir::factorisation;

struct result_type {
  dtype type;
  extents each;  ///< for one matrix
};

const result_type status_type{int32, {}};

/// `operands[0]` is the transposed stack. Where it has no elements, all results are zeros.
std::vector<array> factorise(const char* call, factorisation what, std::vector<array> operands,
                             const std::vector<result_type>& further = {}, std::int64_t vectors = 0) {
  if (get_math_mode() == math_mode::strict)
    fail<value_error>(call,
                      "strict mode promises the same bits on every device, but this needs a factorisation, which "
                      "LAPACK and cuSOLVER round differently; set the math mode to reproducible for this call");
  const recording lock;
  routines::require_library(*state_of(call, operands[0]).device, what);
  for (array& each : operands) each = &each == operands.data() ? copy(std::move(each)) : dense(std::move(each));
  const array& a = operands[0];
  std::vector<ir::value_type> results{{a.dtype(), state_of(call, a).shape()}};
  for (const auto& [type, each] : further) results.push_back({type, checked_shape(call, extents_of(a, 2, each))});
  if (a.size() == 0) {
    std::vector<array> nothing;
    for (const ir::value_type each : results) nothing.push_back(zeros(each.shape->shape, each.type, a.device()));
    return nothing;
  }
  const std::int64_t depth = what == factorisation::lu_solve ? a.shape(-1) : std::min(a.shape(-1), a.shape(-2));
  return call_routine(call,
                      {.kind = ir::routine_kind::factorise{what, vectors, call},
                       .results = std::move(results),
                       .updates = true,
                       .operations = (libraries::is_iterative(what) ? 100 : 4) * static_cast<double>(a.size()) *
                                     static_cast<double>(depth)},
                      operands);
}

/// One boolean for each matrix. Reading what is `guarded` by it throws if one is false.
array required(const char* call, const array& holds, const char* problem) {
  const auto fault = [=, alone = holds.ndim() == 0](std::int64_t position) {
    return std::make_exception_ptr(linalg_error(
        fmt::format("ls::{}: {}{}", call, problem, alone ? "" : fmt::format(" (matrix {} of the stack)", position))));
  };
  return check(call, holds, reshape(arange(holds.size(), int64, holds.device()), holds.shape()), fault);
}

array guarded(const array& holds, const array& value) {
  return dense(where(reshape(holds, extents_of(holds, 0, extents(value.ndim() - holds.ndim(), 1))), value, NAN));
}

/// Programs call these as tests of a matrix, so a single one is waited for, and throws at the call. A loop's body has
/// no value to wait for.
array tested(const char* call, const array& holds, const char* problem, const extents& stack, array value) {
  if (holds.ndim() > 0 || this_thread().innermost != nullptr)
    return guarded(broadcast_to(required(call, holds, problem), stack), value);
  value = dense(std::move(value));
  if (!holds) fail<linalg_error>(call, "{}", problem);
  return value;
}

/// The iterations of the libraries need not end for a matrix that is not finite, so it becomes zeros.
struct screened {
  array finite, matrices;

  explicit screened(const array& a)
      : finite(all(isfinite(a), {-2, -1})), matrices(where(finite(ellipsis, newaxis, newaxis), a, 0)) {}
};

/// The stack for a library that reads the lower triangle.
array by_columns(const array& a, linalg::triangle given) {
  return given == linalg::triangle::lower ? matrix_transpose(a) : conjugated(a);
}

linalg::eigen_result hermitian_eigen(const char* call, const array& given, linalg::triangle which, bool vectors) {
  require_square(call, given);
  const screened a{triu(by_columns(as_inexact(given), which))};
  const std::int64_t n = given.shape(-1);
  const std::vector<array> parts = factorise(call, factorisation::hermitian_eigen, {a.matrices},
                                             {{ir::part_type(a.matrices.dtype()), {n}}, status_type}, vectors ? n : 0);
  // As in NumPy, a matrix that is not finite gives NaN.
  const array valid = required(call, parts[2] == 0, "Eigenvalues did not converge") & a.finite;
  return {guarded(valid, parts[1]), vectors ? guarded(valid, matrix_transpose(parts[0])) : array{}};
}

linalg::eigen_result general_eigen(const char* call, const array& given, bool vectors) {
  require_square(call, given);
  const screened a{matrix_transpose(as_inexact(given))};
  const std::int64_t n = given.shape(-1);
  const dtype type = a.matrices.dtype();
  std::vector<result_type> further{{complex_type(type), {n}}, status_type};
  if (vectors) further.push_back({type, {n, n}});
  const std::vector<array> parts = factorise(call, factorisation::eigen, {a.matrices}, further, vectors ? n : 0);
  const array valid = required(call, a.finite, "Array must not contain infs or NaNs") &
                      required(call, parts[2] == 0, "Eigenvalues did not converge");
  if (!vectors) return {guarded(valid, parts[1]), {}};
  array columns = matrix_transpose(parts[3]);
  if (ir::is_float(type)) {
    // The vectors of a conjugate pair come as their real part, and then the imaginary part of the first.
    const array side = imag(parts[1])(ellipsis, newaxis, all);
    columns = make_complex(where(side < 0, roll(columns, 1, -1), columns),
                           where(side < 0, -columns, where(side > 0, roll(columns, -1, -1), 0)));
  }
  return {guarded(valid, parts[1]), guarded(valid, columns)};
}

array identities(const array& like, std::int64_t n) {
  return broadcast_to(identity(n, like.dtype(), like.device()), extents_of(like, 2, {n, n}));
}

}  // namespace

void require_matrices(const char* call, const array& a) {
  if (a.ndim() < 2)
    fail<linalg_error>(call, "an array of shape {} is no matrix; it must be at least two-dimensional",
                       to_string(a.shape()));
}

void require_square(const char* call, const array& a) {
  require_matrices(call, a);
  if (a.shape(-1) != a.shape(-2))
    fail<linalg_error>(call, "the last 2 dimensions of shape {} must be square", to_string(a.shape()));
}

array identity_like(const array& a) { return identities(a, a.shape(-1)); }

lu_factors::lu_factors(const char* call, const array& a) : call_(call) {
  require_square(call, a);
  std::vector<array> parts =
      factorise(call, factorisation::lu, {matrix_transpose(a)}, {{int32, {a.shape(-1)}}, status_type});
  factors_ = parts[0];
  pivots_ = parts[1];
  status_ = parts[2];
}

array lu_factors::solve(const array& b, bool checked) const {
  const std::int64_t n = b.shape(-2), columns = b.shape(-1);
  const extents stack = joined(call_, extents_of(factors_, 2), extents_of(b, 2));
  const auto stacked = [&](const array& x, const extents& each) {
    extents whole = stack;
    whole.insert(whole.end(), each.begin(), each.end());
    return broadcast_to(x, whole);
  };
  const array sides = stacked(matrix_transpose(b), {columns, n});
  // One matrix takes a whole stack of right sides at once.
  const std::vector<array> operands =
      factors_.size() == n * n ? std::vector{reshape(sides, {product_of(stack) * columns, n}), factors_, pivots_}
                               : std::vector{sides, stacked(factors_, {n, n}), stacked(pivots_, {n})};
  array x = matrix_transpose(reshape(factorise(call_, factorisation::lu_solve, operands)[0], sides.shape()));
  return checked ? tested(call_, status_ <= 0, "Singular matrix", stack, std::move(x)) : x;
}

array lu_factors::signed_pivots() const {
  const array values = diagonal(factors_, 0, -2, -1);
  return where(pivots_ == arange(1, pivots_.shape(-1) + 1, int32, pivots_.device()), values, -values);
}

namespace {

/// Of `tall`, or with `transposes` of its transpose.
linalg::svd_result decomposed_by_qr(const char* call, const array& tall, singular_vectors wanted, bool transposes) {
  if (wanted == singular_vectors::none) return decomposed(call, linalg::qr(tall, linalg::qr_mode::r).r, wanted);
  const auto [q, r] = linalg::qr(tall);
  const auto [small_u, s, vh] = decomposed(call, r, wanted);
  const array u = matrix_product(call, q, small_u);
  return {transposes ? matrix_transpose(vh) : u, s, transposes ? matrix_transpose(u) : vh};
}

}  // namespace

linalg::svd_result decomposed(const char* call, const array& a, singular_vectors wanted) {
  require_matrices(call, a);
  // A wide matrix is decomposed as its transpose.
  const bool wide = a.shape(-2) < a.shape(-1);
  // cuSOLVER refuses a much longer side, so such a matrix is reduced to a triangle first.
  constexpr std::int64_t longest_side = 1 << 22;
  if (std::max(a.shape(-2), a.shape(-1)) > longest_side && a.size() > 0 && wanted != singular_vectors::full)
    return decomposed_by_qr(call, wide ? matrix_transpose(a) : a, wanted, wide);
  const screened tall{wide ? as_inexact(a) : matrix_transpose(as_inexact(a))};
  const dtype type = tall.matrices.dtype();
  const std::int64_t m = tall.matrices.shape(-1), n = tall.matrices.shape(-2);
  const std::int64_t vectors = wanted == singular_vectors::full ? m : n;
  const std::int64_t columns = wanted == singular_vectors::none ? 0 : vectors;
  std::vector<result_type> further{{ir::part_type(type), {n}}, status_type};
  if (wanted != singular_vectors::none) further.insert(further.end(), {{type, {columns, m}}, {type, {n, n}}});
  std::vector<array> parts = factorise(call, factorisation::svd, {tall.matrices}, further, columns);
  const array valid = required(call, tall.finite & (parts[2] == 0), "SVD did not converge; is the matrix finite?");
  if (wanted == singular_vectors::none) return {{}, guarded(valid, parts[1]), {}};
  if (n == 0 && columns > 0) parts[3] = identities(parts[3], m);
  return {guarded(valid, wide ? parts[4] : matrix_transpose(parts[3])), guarded(valid, parts[1]),
          guarded(valid, wide ? parts[3] : matrix_transpose(parts[4]))};
}

}  // namespace lockstep::arrays::algebra

namespace lockstep::linalg {

using namespace arrays;
using namespace arrays::algebra;

array cholesky(const array& a, triangle which) {
  constexpr const char* call = "linalg::cholesky";
  require_square(call, a);
  const std::vector<array> parts =
      factorise(call, factorisation::cholesky, {by_columns(as_inexact(a), which)}, {status_type});
  return tested(call, parts[1] == 0, "Matrix is not positive definite", extents_of(a, 2),
                which == triangle::lower ? tril(matrix_transpose(parts[0])) : triu(conjugated(parts[0])));
}

qr_result qr(const array& a, qr_mode mode) {
  constexpr const char* call = "linalg::qr";
  require_matrices(call, a);
  const array typed = as_inexact(a);
  const std::int64_t m = typed.shape(-2), k = std::min(m, typed.shape(-1)), columns = mode == qr_mode::complete ? m : k;
  const std::vector<array> parts =
      factorise(call, factorisation::qr, {matrix_transpose(typed)}, {{typed.dtype(), {k}}});
  if (mode == qr_mode::raw) return {parts[0], parts[1]};
  const array r = triu(matrix_transpose(parts[0])(ellipsis, slice{0, columns}, all));
  if (mode == qr_mode::r) return {{}, r};
  if (k == 0 && columns > 0) return {copy(identities(typed, m)), r};
  const array reflectors = padded(parts[0](ellipsis, slice{0, k}, all), typed.ndim() - 2, 0, columns);
  return {copy(matrix_transpose(factorise(call, factorisation::form_q, {reflectors, parts[1]}, {}, k)[0])), r};
}

eigen_result eigh(const array& a, triangle given) { return hermitian_eigen("linalg::eigh", a, given, true); }
array eigvalsh(const array& a, triangle given) {
  return hermitian_eigen("linalg::eigvalsh", a, given, false).eigenvalues;
}
eigen_result eig(const array& a) { return general_eigen("linalg::eig", a, true); }
array eigvals(const array& a) { return general_eigen("linalg::eigvals", a, false).eigenvalues; }

svd_result svd(const array& a, bool full_matrices) {
  return decomposed("linalg::svd", a, full_matrices ? singular_vectors::full : singular_vectors::thin);
}
array svdvals(const array& a) { return decomposed("linalg::svdvals", a, singular_vectors::none).s; }

}  // namespace lockstep::linalg
