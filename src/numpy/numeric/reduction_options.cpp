// NumPy's `dtype`, `where` and `initial`, composed of the plain reductions.
#include <lockstep/array/nan_reductions.hpp>

#include "numpy/numeric/common.hpp"

#include <functional>

namespace lockstep {
namespace {

using namespace arrays;
using reducer = array (*)(array, const axes&, bool);
using binary = array (*)(operand, operand);

array as_given_type(array a, std::optional<dtype> type) { return type ? as_type(std::move(a), *type) : std::move(a); }

/// It takes a copy, since an operation consumes its operand and the options may be used again.
array initial_like(const array& model, operand initial) { return as_array(initial, model.dtype(), model.device()); }

array mask_for(const array& a, const array& mask) { return broadcast_to(as_type(mask, bool_), a.shape()); }

/// `neutral` takes the place of the elements that are left out. It is converted, so -1 sets all bits of any integer.
array masked(array a, const std::optional<array>& mask, scalar neutral) {
  return mask ? where(mask_for(a, *mask), a, as_type(full({}, neutral, {}, a.device()), a.dtype())) : std::move(a);
}

/// A reduction that has an identity.
template <class Combine = binary>
array fold(reducer reduce, Combine combine, int identity, array a, const axes& over, const reduction_options& options) {
  a = masked(as_given_type(std::move(a), options.dtype), options.where, identity);
  array result = as_given_type(reduce(std::move(a), over, options.keepdims), options.dtype);
  return options.initial ? combine(initial_like(result, *options.initial), result) : result;
}

/// A reduction that has none, so that `initial` takes the place of the elements that are left out.
template <class Array>
array extreme(const char* call, array (*reduce)(Array, const axes&, bool), binary combine, array a, const axes& over,
              const reduction_options& options) {
  if (options.where && !options.initial)
    fail<value_error>(call, "where= needs initial=, for the case that nothing is chosen");
  a = as_given_type(std::move(a), options.dtype);
  if (!options.initial) return reduce(std::move(a), over, options.keepdims);
  const array initial = initial_like(a, *options.initial);
  if (a.size() == 0) return full_like(sum(a, over, options.keepdims), initial, a.dtype());
  if (options.where) a = where(mask_for(a, *options.where), a, initial);
  return combine(initial, reduce(std::move(a), over, options.keepdims));
}

/// How many elements of `a` go into each result, as floats of its precision.
array count_chosen(const array& a, const std::optional<array>& mask, const axes& over, bool keep) {
  return astype(sum(mask_for(a, mask ? *mask : ones({}, bool_, a.device())), over, keep), ir::part_type(a.dtype()));
}

/// The elements in a type at least as wide as `type`, with NaN for those that are left out.
array samples_for(const char* call, const array& a, std::optional<dtype> type, const std::optional<array>& mask) {
  if (type && !ir::is_inexact(*type))
    fail<type_error>(call, "the dtype must be a floating one, not {}", to_string(*type));
  return masked(as_inexact(type ? as_type(a, promote_types(a.dtype(), *type)) : a), mask, not_a_number);
}

}  // namespace

array sum(array a, const axes& over, const reduction_options& options) {
  return fold(sum, std::plus{}, 0, std::move(a), over, options);
}

array prod(array a, const axes& over, const reduction_options& options) {
  if (!options.initial || !ir::is_inexact(options.dtype.value_or(a.dtype())) || a.ndim() == 0)
    return fold(prod, std::multiplies{}, 1, std::move(a), over, options);
  // If the product alone leaves the normal range, `initial` joins its first factor, and may bring it back.
  a = masked(as_given_type(std::move(a), options.dtype), options.where, 1);
  const array initial = initial_like(a, *options.initial), product = prod(a, over, options.keepdims), joined = copy(a);
  array first = joined;
  for (const int axis : axes_among("prod", a.ndim(), over)) first = slice_along_axis(first, {0, 1}, axis);
  first *= initial;
  const array in_range = isfinite(product) & (abs(product) >= limits_of(a.dtype()).smallest_normal);
  return where(in_range, initial * product, prod(joined, over, options.keepdims));
}

array min(array a, const axes& over, const reduction_options& options) {
  return extreme<array>("min", min, minimum, std::move(a), over, options);
}
array max(array a, const axes& over, const reduction_options& options) {
  return extreme<array>("max", max, maximum, std::move(a), over, options);
}
array bitwise_and_reduce(array a, const axes& over, const reduction_options& options) {
  return fold(bitwise_and_reduce, std::bit_and{}, -1, std::move(a), over, options);
}
array bitwise_or_reduce(array a, const axes& over, const reduction_options& options) {
  return fold(bitwise_or_reduce, std::bit_or{}, 0, std::move(a), over, options);
}
array bitwise_xor_reduce(array a, const axes& over, const reduction_options& options) {
  return fold(bitwise_xor_reduce, std::bit_xor{}, 0, std::move(a), over, options);
}
array any(array a, const axes& over, const reduction_options& options) {
  return fold(any, logical_or, 0, std::move(a), over, options);
}
array all_t::operator()(array a, const axes& over, const reduction_options& options) const {
  const reducer plain = [](array x, const axes& of, bool keep) { return all(std::move(x), of, keep); };
  return fold(plain, logical_and, 1, std::move(a), over, options);
}

array mean(array a, const axes& over, const reduction_options& options) {
  if (options.initial) fail<value_error>("mean", "a mean has no initial value; leave it out");
  a = as_given_type(std::move(a), options.dtype);
  if (!options.where) return as_given_type(mean(std::move(a), over, options.keepdims), options.dtype);
  a = as_inexact(std::move(a));
  const array total = sum(masked(a, options.where, 0), over, options.keepdims);
  return as_given_type(total / count_chosen(a, options.where, over, options.keepdims), options.dtype);
}

array var(array a, const axes& over, const variance_options& options) {
  if (const std::optional<dtype> type = options.dtype) {
    // Complex elements keep their imaginary parts, although the variance is a float.
    const dtype as_complex = ir::is_inexact(*type) ? promote_types(*type, complex64) : complex128;
    a = as_type(a, ir::is_complex(a.dtype()) ? as_complex : *type);
  }
  a = as_inexact(std::move(a));
  if (!options.where && !options.mean)
    return as_given_type(var(std::move(a), over, options.keepdims, options.correction), options.dtype);
  const operand centre = options.mean ? *options.mean : mean(a, over, {.keepdims = true, .where = options.where});
  const array squares = square(abs(a - centre));
  const array freedom = maximum(count_chosen(squares, options.where, over, options.keepdims) - options.correction, 0);
  return as_given_type(sum(masked(squares, options.where, 0), over, options.keepdims) / freedom, options.dtype);
}

array stddev(array a, const axes& over, const variance_options& options) {
  return sqrt(var(std::move(a), over, options));
}

array nansum(const array& a, const axes& over, const reduction_options& options) {
  return sum(replacing_nan(a, 0), over, options);
}
array nanprod(const array& a, const axes& over, const reduction_options& options) {
  return prod(replacing_nan(a, 1), over, options);
}
array nanmin(const array& a, const axes& over, const reduction_options& options) {
  return extreme<const array&>("nanmin", nanmin, fmin, a, over, options);
}
array nanmax(const array& a, const axes& over, const reduction_options& options) {
  return extreme<const array&>("nanmax", nanmax, fmax, a, over, options);
}

array nanmean(const array& a, const axes& over, const reduction_options& options) {
  if (options.initial) fail<value_error>("nanmean", "a mean has no initial value; leave it out");
  const array samples = samples_for("nanmean", a, options.dtype, options.where);
  return as_given_type(nanmean(samples, over, options.keepdims), options.dtype);
}

array nanvar(const array& a, const axes& over, const variance_options& options) {
  const array samples = samples_for("nanvar", a, options.dtype, options.where);
  if (!options.mean) return as_given_type(nanvar(samples, over, options.keepdims, options.correction), options.dtype);
  const array present = !isnan(samples), is_defined = sum(present, over, options.keepdims) > options.correction;
  const variance_options of_numbers{options.keepdims, {}, present, options.mean, options.correction};
  return as_given_type(where(is_defined, var(samples, over, of_numbers), not_a_number), options.dtype);
}

array nanstd(const array& a, const axes& over, const variance_options& options) {
  return sqrt(nanvar(a, over, options));
}

}  // namespace lockstep
