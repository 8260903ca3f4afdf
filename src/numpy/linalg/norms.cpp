#include "numpy/linalg/factorisations.hpp"

#include <cmath>

namespace lockstep::linalg {
namespace {

using namespace arrays;
using namespace algebra;

/// Of numbers that are not negative, so that the largest of none is 0.
array largest(const array& sizes, const axes& over, bool keep = false) {
  return sizes.size() == 0 ? sum(sizes, over, keep) : max(sizes, over, keep);
}

array norm_of_matrices(const char* call, const array& a, order ord) {
  if (ord.of == order::kind::frobenius) return vector_norm(a, 2, {-2, -1});
  if (ord.of == order::kind::nuclear) return sum(decomposed(call, a, singular_vectors::none).s, -1);
  const double p = std::abs(ord.p);
  if (p != 1 && p != 2 && !std::isinf(p))
    fail<value_error>(call, "Invalid norm order {} for matrices; use 1, 2, inf, their negatives, \"fro\" or \"nuc\"",
                      ord.p);
  const array sizes =
      p == 2 ? decomposed(call, a, singular_vectors::none).s : sum(abs(as_inexact(a)), p == 1 ? -2 : -1);
  return ord.p > 0 ? largest(sizes, -1) : min(sizes, -1);
}

}  // namespace

order::order(const char* name) {
  const std::string_view text{name};
  if (text != "fro" && text != "f" && text != "nuc")
    fail<value_error>("linalg::norm", "Invalid norm order \"{}\"; use a number, \"fro\" or \"nuc\"", text);
  of = text == "nuc" ? kind::nuclear : kind::frobenius;
}

array vector_norm(const array& a, double p, const axes& over, bool keep) {
  const array x = as_inexact(a);
  if (p == 2) return sqrt(sum(squared_magnitude(x), over, keep));
  if (p == 1) return sum(abs(x), over, keep);
  if (p == 0) return sum(astype(x != 0, ir::part_type(x.dtype())), over, keep);
  if (std::isinf(p)) return p > 0 ? largest(abs(x), over, keep) : min(abs(x), over, keep);
  return pow(sum(pow(abs(x), p), over, keep), 1 / p);
}

array matrix_norm(const array& a, order ord, bool keep) {
  require_matrices("linalg::matrix_norm", a);
  const array result = norm_of_matrices("linalg::matrix_norm", a, ord);
  return keep ? result(ellipsis, newaxis, newaxis) : result;
}

array norm(const array& a, std::optional<order> ord, const axes& over, bool keep) {
  constexpr const char* call = "linalg::norm";
  const std::optional<shape>& named = detail::access::state(over);
  const auto count = named ? static_cast<int>(named->size()) : a.ndim();
  if (!ord && (!named || count == 1 || count == 2)) return vector_norm(a, 2, over, keep);
  if (count != 1 && count != 2)
    fail<value_error>(call, "Improper number of dimensions to norm, {}; name one axis or two, or use vector_norm",
                      count);
  if (count == 1) {
    if (ord->of != order::kind::number) fail<value_error>(call, "Invalid norm order for vectors; use a number");
    return vector_norm(a, ord->p, over, keep);
  }
  const std::vector<int> pair = named ? distinct_axes(call, {named->begin(), named->end()}, a) : std::vector{0, 1};
  const array result = norm_of_matrices(call, moved_last(a, pair), *ord);
  return keep ? expand_dims(result, pair) : result;
}

array cond(const array& a, order ord) {
  constexpr const char* call = "linalg::cond";
  require_matrices(call, a);
  if (a.shape(-1) == 0 || a.shape(-2) == 0) fail<linalg_error>(call, "it is not defined for empty matrices");
  // In float32, no ratio above 1e7 could be measured.
  const dtype type = as_inexact(a).dtype();
  const array x = as_type(a, promote_types(type, float64));
  array ratio;
  if (ord.of == order::kind::number && std::abs(ord.p) == 2) {
    const array s = decomposed(call, x, singular_vectors::none).s;
    ratio = ord.p > 0 ? s(ellipsis, 0) / s(ellipsis, -1) : s(ellipsis, -1) / s(ellipsis, 0);
  } else {
    const lu_factors factors{call, x};
    const array inverse = factors.solve(identity_like(x), false), finite = isfinite(inverse);
    ratio = where(all(finite, {-2, -1}),
                  norm_of_matrices(call, x, ord) * norm_of_matrices(call, where(finite, inverse, 0), ord), NAN);
  }
  return as_type(where(isnan(ratio) & !any(isnan(x), {-2, -1}), INFINITY, ratio), ir::part_type(type));
}

}  // namespace lockstep::linalg
