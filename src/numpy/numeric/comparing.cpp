// Tests of elements, and comparisons with a tolerance.
#include "numpy/numeric/common.hpp"

namespace lockstep {

using namespace arrays;

array isposinf(array a) { return promoted("isposinf", of_floats, std::move(a)) == infinity; }
array isneginf(array a) { return promoted("isneginf", of_floats, std::move(a)) == -infinity; }
array isreal(array a) { return imag(std::move(a)) == 0; }
array iscomplex(array a) { return imag(std::move(a)) != 0; }

array nan_to_num(array a, operand nan, std::optional<operand> posinf, std::optional<operand> neginf) {
  if (!ir::is_inexact(a.dtype())) return copy(std::move(a), storage_order::keep);
  const dtype part = ir::part_type(a.dtype());
  const double largest = limits_of(part).largest;
  const array for_nan = as_array(nan, part, a.device()), high = as_array(posinf.value_or(largest), part, a.device()),
              low = as_array(neginf.value_or(-largest), part, a.device());
  const auto replaced = [&](const array& x) {
    return where(isnan(x), for_nan, where(x == infinity, high, where(x == -infinity, low, x)));
  };
  return part == a.dtype() ? replaced(a) : make_complex(replaced(real(a)), replaced(imag(a)));
}

array real_if_close(const array& a, double tolerance) {
  if (!ir::is_complex(a.dtype())) return a;
  if (tolerance > 1) tolerance *= limits_of(a.dtype()).epsilon;
  const array close = all(abs(imag(a)) < tolerance);
  return close ? real(a) : a;
}

array isclose(operand a, operand b, operand rtol, operand atol, bool equal_nan) {
  const device on = device_of(a, b);
  const dtype type = inexact_type(common_type("isclose", a, b));
  const array x = as_array(a, type, on), y = as_array(b, type, on);
  array close = ((abs(x - y) <= std::move(atol) + std::move(rtol) * abs(y)) & isfinite(y)) | (x == y);
  return equal_nan ? std::move(close) | (isnan(x) & isnan(y)) : close;
}

array allclose(operand a, operand b, operand rtol, operand atol, bool equal_nan) {
  return all(isclose(std::move(a), std::move(b), std::move(rtol), std::move(atol), equal_nan));
}

array array_equal(const array& a, const array& b, bool equal_nan) {
  if (a.shape() != b.shape()) return full({}, false, bool_, a.device());
  return all(equal_nan ? (a == b) | (isnan(a) & isnan(b)) : a == b);
}

array array_equiv(const array& a, const array& b) {
  for (int back = -1; back >= -std::min(a.ndim(), b.ndim()); --back)
    if (a.shape(back) != b.shape(back) && a.shape(back) != 1 && b.shape(back) != 1)
      return full({}, false, bool_, a.device());
  return all(a == b);
}

}  // namespace lockstep
