#include <lockstep/array/joining.hpp>
#include <lockstep/array/products.hpp>

#include "numpy/linalg/support.hpp"

namespace lockstep {
namespace {

using namespace arrays;
using namespace algebra;

/// One variable in each row.
array variables_of(const char* call, const array& a, bool rowvar) {
  if (a.ndim() > 2) fail<value_error>(call, "an array of shape {} has more than 2 axes", to_string(a.shape()));
  return a.ndim() < 2 ? reshape(a, {1, a.size()}) : rowvar ? a : matrix_transpose(a);
}

array observations(const char* call, const array& m, const covariance_options& options) {
  dtype type = promote_types(m.dtype(), float64);
  if (options.y) type = promote_types(type, options.y->dtype());
  type = options.type.value_or(type);
  if (!ir::is_inexact(type)) fail<type_error>(call, "it computes in a real or complex type, not {}", to_string(type));
  array x = as_type(variables_of(call, m, options.rowvar), type);
  if (!options.y) return x;
  const array y = variables_of(call, *options.y, options.rowvar);
  if (x.shape(1) != y.shape(1)) fail<value_error>(call, "m has {} observations, but y has {}", x.shape(1), y.shape(1));
  return concatenate({x, as_type(y, type)});
}

array checked_weights(const char* call, const char* name, const array& given, const array& x, bool whole) {
  if (given.ndim() != 1 || given.size() != x.shape(1))
    fail<value_error>(call, "{} has shape {}, but there are {} observations", name, to_string(given.shape()),
                      x.shape(1));
  const array weights = as_type(given, ir::part_type(x.dtype()));
  const array valid = whole ? (weights >= 0) & (rint(weights) == weights) : !(weights < 0);
  const auto fault = [=](std::int64_t position) {
    return std::make_exception_ptr(value_error(
        fmt::format("ls::{}: element {} of {} is negative{}", call, position, name, whole ? " or no integer" : "")));
  };
  return where(check(call, valid, arange(given.size(), int64, x.device()), fault), weights, 0);
}

/// Always a matrix.
array covariance(const char* call, const array& m, const covariance_options& options) {
  const array x = observations(call, m, options);
  if (!options.fweights && !options.aweights) {
    const array deviations = x - mean(x, 1, keepdims);
    return divided(matrix_product(call, deviations, matrix_transpose(conjugated(deviations))),
                   std::max(static_cast<double>(x.shape(1)) - options.ddof, 0.0));
  }
  const array one = ones({}, ir::part_type(x.dtype()), x.device());
  const array importance = options.aweights ? checked_weights(call, "aweights", *options.aweights, x, false) : one;
  const array weights =
      importance * (options.fweights ? checked_weights(call, "fweights", *options.fweights, x, true) : one);
  const array total = sum(weights), deviations = x - divided(sum(x * weights, 1, keepdims), total);
  return divided(matrix_product(call, deviations, matrix_transpose(conjugated(deviations * weights))),
                 maximum(total - options.ddof * sum(weights * importance) / total, 0));
}

array squeezed(const array& matrix) { return matrix.size() == 1 ? reshape(matrix, {}) : matrix; }

}  // namespace

array cov(const array& m, const covariance_options& options) { return squeezed(covariance("cov", m, options)); }

array corrcoef(const array& m, const covariance_options& options) {
  const array c = covariance("corrcoef", m, options), spread = sqrt(real(diagonal(c)));
  const array r = divided(divided(c, spread(all, newaxis)), spread);
  return squeezed(ir::is_complex(r.dtype()) ? make_complex(clip(real(r), -1, 1), clip(imag(r), -1, 1))
                                            : clip(r, -1, 1));
}

}  // namespace lockstep
