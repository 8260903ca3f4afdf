#include <lockstep/array/loops.hpp>

#include "numpy/loops/slices.hpp"
#include "numpy/numeric/common.hpp"
#include "trace/axis_order.hpp"

#include <numbers>

namespace lockstep {
namespace {

using namespace arrays;
using std::numbers::pi;

array skipping_nan(const char* call, array (*extreme)(operand, operand), const operand& a, const operand& b) {
  const auto [x, y] = promoted(call, of_any, a, b);
  return ir::is_inexact(x.dtype()) ? where(isnan(y), x, where(isnan(x), y, extreme(x, y))) : extreme(x, y);
}

/// Unsigned, so that the lowest integer has one.
array magnitude(const array& a) { return astype(abs(a), ir::unsigned_type(ir::bytes_of(a.dtype()))); }

array euclid(array a, array b) {
  const axis_order order = axis_order::of_operand(a | b);
  const brief_loops brief;
  array divisor = std::get<0>(while_loop([](const array&, const array& rest) { return rest != 0; },
                                         [](const array& x, const array& y) { return std::tuple{y, x % y}; },
                                         std::tuple{std::move(a), std::move(b)}));
  return laid_out(std::move(divisor), order);
}

/// The sum of c(k) x^k up to k = `degree`, where c(0) is 1 and c(k) / c(k - 1) is `ratio(k)`.
array series(const array& x, int degree, double (*ratio)(double)) {
  std::vector<double> coefficients{1};
  for (int k = 1; k <= degree; ++k) coefficients.push_back(coefficients.back() * ratio(k));
  array total = full({}, coefficients.back(), x.dtype(), x.device());
  for (int k = degree - 1; k >= 0; --k) total = std::move(total) * x + coefficients[k];
  return total;
}

}  // namespace

array positive(array a) {
  a = promoted("positive", ir::op::negative, std::move(a));
  return copy(std::move(a), storage_order::keep);
}
array fabs(array a) { return abs(promoted("fabs", of_floats, std::move(a))); }

array reciprocal(array a) {
  a = promoted("reciprocal", ir::op::pow, std::move(a));
  return ir::is_inexact(a.dtype()) ? 1 / std::move(a) : where(abs(a) == 1, a, 0);
}

array round(array a, int decimals) {
  const dtype type = a.dtype();
  if (decimals >= 0 && !ir::is_inexact(type)) return copy(std::move(a), storage_order::keep);
  if (decimals == 0) return rint(std::move(a));
  if (ir::is_complex(type)) return make_complex(round(real(a), decimals), round(imag(a), decimals));
  double scale = 1;
  for (std::int64_t k = std::abs(std::int64_t{decimals}); k > 0 && scale < infinity; --k) scale *= 10;
  return as_type(decimals > 0 ? rint(std::move(a) * scale) / scale : rint(std::move(a) / scale) * scale, type);
}

std::pair<array, array> divmod(operand a, operand b) {
  const auto [x, y] = promoted("divmod", ir::op::floor_divide, a, b);
  return {floor_divide(x, y), x % y};
}

array float_power(operand base, operand exponent) {
  const dtype type = promote_types(common_type("float_power", base, exponent), float64);
  array wide = as_array(base, type, device_of(base, exponent));
  return pow(std::move(wide), std::move(exponent));
}

array fmin(operand a, operand b) { return skipping_nan("fmin", minimum, a, b); }
array fmax(operand a, operand b) { return skipping_nan("fmax", maximum, a, b); }

array heaviside(operand a, operand at_zero) {
  const auto [x, middle] = promoted("heaviside", of_floats, a, at_zero);
  return where(x == 0, middle, where(x < 0, 0, sign(x)));
}

array gcd(operand a, operand b) {
  const auto [x, y] = promoted("gcd", of_integers, a, b);
  return as_type(euclid(magnitude(x), magnitude(y)), x.dtype());
}

array lcm(operand a, operand b) {
  const auto [x, y] = promoted("lcm", of_integers, a, b);
  return as_type(floor_divide(magnitude(x), euclid(magnitude(x), magnitude(y))) * magnitude(y), x.dtype());
}

// Equal infinities have no difference.
array logaddexp(operand a, operand b) {
  const auto [x, y] = promoted("logaddexp", of_floats, a, b);
  return maximum(x, y) + where(x == y, std::numbers::ln2, log1p(exp(-abs(x - y))));
}

array logaddexp2(operand a, operand b) {
  const auto [x, y] = promoted("logaddexp2", of_floats, a, b);
  return maximum(x, y) + where(x == y, 1, std::numbers::log2e * log1p(exp2(-abs(x - y))));
}

array sinc(array a) {
  const array x = pi * std::move(a);
  return where(x == 0, 1, sin(x) / x);
}

array i0(array a) {
  const array x = abs(promoted("i0", of_floats, as_inexact(std::move(a))));
  // Both series have positive terms. The asymptotic one reaches the last bit only past the threshold.
  const bool single = x.dtype() == float32;
  array near = series(0.25 * square(x), single ? 17 : 35, [](double k) { return 1 / (k * k); });
  array far = series(1 / x, single ? 9 : 24, [](double k) { return (2 * k - 1) * (2 * k - 1) / (8 * k); });
  const array half = exp(0.5 * x);
  far = half * (std::move(far) / (sqrt(x) * (std::numbers::sqrt2 / std::numbers::inv_sqrtpi))) * half;
  return where(x <= (single ? 10 : 20), std::move(near), where(isinf(x), x, std::move(far)));
}

array angle(array a) { return atan2(imag(a), real(a)); }
array deg2rad(array a) { return promoted("deg2rad", of_floats, std::move(a)) * (pi / 180); }

array rad2deg(array a) {
  a = promoted("rad2deg", of_floats, std::move(a));
  const double factor = a.dtype() == float32 ? 180 / std::numbers::pi_v<float> : 180 / pi;  // as NumPy rounds it
  return std::move(a) * factor;
}

}  // namespace lockstep
