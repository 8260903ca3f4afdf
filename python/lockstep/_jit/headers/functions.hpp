// The math functions of Python and of C that the kernel vocabulary lacks. They are made of its own, so they too give
// the same bits on every device. It follows common.hpp.
namespace py {

constexpr double pi = 3.141592653589793;

template <class First, class Second>
struct pair {
  First first;
  Second second;
};

/// Halves go away from zero.
template <class T>
LS_FN T round_away(T x) {
  const T whole = ls::trunc(x);
  return ls::abs(x - whole) >= T(0.5) ? whole + ls::copysign(T(1), x) : whole;
}

template <class T>
LS_FN T fmin(T a, T b) {
  return a != a ? b : b != b ? a : ls::minimum(a, b);
}
template <class T>
LS_FN T fmax(T a, T b) {
  return a != a ? b : b != b ? a : ls::maximum(a, b);
}

template <class T>
LS_FN pair<T, T> modf(T x) {
  const T whole = ls::trunc(x);
  return {ls::copysign(ls::isinf(x) ? T(0) : x - whole, x), whole};
}

LS_FN double power_of_two(index_t exponent) { return ls::bit_cast<double>((exponent + 1023) << 52); }

template <class T>
LS_FN pair<T, int> frexp(T x) {
  if (x == 0 || !ls::isfinite(x)) return {x, 0};
  const int lift = ls::abs(x) < 0x1p-1022 ? 64 : 0;
  const auto bits = ls::bit_cast<uint64_t>(x * power_of_two(lift));
  return {T(ls::bit_cast<double>((bits & ~(0x7ffUL << 52)) | 1022UL << 52)), int(bits >> 52 & 0x7ff) - 1022 - lift};
}

/// Only the last product can round.
template <class T>
LS_FN T ldexp(T x, index_t exponent) {
  const auto [fraction, own] = frexp(double(x));
  const index_t total = ls::clamp(ls::clamp(exponent, -4096, 4096) + own, -2000, 2000);
  return T(fraction * power_of_two(total / 2) * power_of_two(total - total / 2));
}

template <class T>
LS_FN T nextafter(T from, T to) {
  using bits = decltype(ls::detail::math::to_bits(from));
  if (from != from || to != to) return from + to;
  if (from == to) return to;
  if (from == 0) return ls::copysign(ls::bit_cast<T>(bits(1)), to);
  return ls::bit_cast<T>(bits(ls::bit_cast<bits>(from) + ((from < to) == (from > 0) ? 1 : -1)));
}

/// x less the nearest multiple of y. A tie goes to the even multiple.
template <class T>
LOCKSTEP_APART T remainder(T x, T y) {
  const T size = ls::abs(y), below = ls::fmod(ls::abs(x), size), above = size - below;
  const bool goes_up = below == above ? ls::fmod(ls::abs(x), 2 * size) >= size : below > above;
  return ls::copysign(T(1), x) * (goes_up ? -above : below);
}

/// The sign and the low three bits of the quotient that goes with `remainder`.
template <class T>
LS_FN int remainder_quotient(T x, T y) {
  const double size = ls::abs(y), rest = remainder<double>(ls::abs(x), size);
  const int count = saturate<int>(ls::rint(ls::fmod(double(ls::abs(x)), 8 * size) / size - rest / size)) & 7;
  return (x < 0) != (y < 0) ? -count : count;
}

/// sin(pi x + quarters pi / 2), with its zeros exact.
template <class T>
LS_FN T sinpi(T x, int quarters = 0) {
  const double turn = ls::fmod(x, T(2)), nearest = ls::rint(2 * turn), angle = pi * (turn - nearest / 2);
  const int quadrant = saturate<int>(nearest) + quarters;
  const double size = quadrant & 1 ? ls::cos(angle) : ls::sin(angle);
  return T(quadrant & 2 ? 0 - size : size);
}

/// What Stirling's formula leaves of the logarithm of gamma, from 10 up.
template <class T>
LS_FN T stirling_rest(T x) {
  const T z = 1 / (x * x);
  return (1. / 12 -
          z * (1. / 360 - z * (1. / 1260 - z * (1. / 1680 - z * (1. / 1188 - z * (691. / 360360 - z / 156)))))) /
         x;
}

template <class T>
LOCKSTEP_APART T gamma(T given) {
  if (ls::abs(given) < 0x1p-60) return 1 / given;
  const bool whole = given == ls::trunc(given), reflected = given < 0;
  if (whole && reflected) return T(nan());
  double x = ls::abs(given), product = 1;
  if (x > 200) return T(reflected ? ls::copysign(0.0, sinpi(double(given))) : infinity());
  if (whole && x < 24) {  // exact
    while (--x > 1) product *= x;
    return T(product);
  }
  for (; x < 10; x += 1) product *= x;
  const double root = ls::pow(x, x / 2 - 0.25);  // the whole power would overflow early
  const double rest = 2.5066282746310007 * ls::exp(stirling_rest(x)) * (root * ls::exp(-x));
  return T(reflected ? pi / sinpi(double(given)) * (product / -given) / rest / root : rest / product * root);
}

/// lgamma(2 + z) for |z| <= 1/2, which keeps its digits at the zero. Term k > 1 is (zeta(k) - 1) (-z)^k / k.
template <class T>
LS_FN T lgamma_near_two(T z) {
  return z * ls::detail::math::horner(z, 0.42278433509846713, 3.2246703342411320e-01, -6.7352301053198102e-02,
                                      2.0580808427784546e-02, -7.3855510286739857e-03, 2.8905103307415234e-03,
                                      -1.192753911703261e-03, 5.096695247430425e-04, -2.23154758453579e-04,
                                      9.9457512781809e-05, -4.4926236738133e-05, 2.050721277567e-05,
                                      -9.439488275268e-06, 4.37486678991e-06, -2.0392157538e-06, 9.5514121304e-07,
                                      -4.492469199e-07, 2.120718481e-07, -1.00432248e-07, 4.7698102e-08, -2.2711095e-08,
                                      1.083866e-08, -5.183475e-09, 2.48367e-09, -1.1921e-09, 5.7314e-10, -2.760e-10);
}

template <class T>
LOCKSTEP_APART T lgamma(T given) {
  const double x = ls::abs(given);
  if (ls::isinf(x) || (given <= 0 && given == ls::trunc(given))) return T(infinity());
  if (x < 0x1p-60) return T(-ls::log(x));
  if (given > 0.5 && given < 2.5)
    return T(x < 1.5 ? lgamma_near_two(x - 1) - ls::log1p(x - 1) : lgamma_near_two(x - 2));
  if (x < 10) return T(ls::log(ls::abs(gamma(double(given)))));
  const double of_size = (x - 0.5) * (ls::log(x) - 1) + (0.4189385332046727 + stirling_rest(x));
  return T(given > 0 ? of_size : ls::log(pi / ls::abs(x * sinpi(x))) - of_size);
}

/// Newton's method, from Winitzki's estimate. Takes erf(x) >= 0 and erfc(x), so that the smaller keeps its digits.
template <class T>
LOCKSTEP_APART T inverse_erf(T y, T complement) {
  if (!(complement > 0)) return complement == 0 ? infinity() : nan();
  const bool in_tail = y > 0.5;
  const T logarithm = ls::log(complement * (1 + y)), middle = 2 / (pi * 0.147) + logarithm / 2;
  constexpr T slope = 1.1283791670955126;  // of erf at 0
  T x = in_tail ? ls::sqrt(ls::sqrt(middle * middle - logarithm / 0.147) - middle) : y / slope;
  for (int step = 0; step < 4; ++step) {
    const T rest = in_tail ? ls::erfc(x) : ls::erf(x), derivative = slope * ls::exp(-x * x);
    if (rest == 0) break;
    x += in_tail ? ls::log(rest / complement) * (rest / derivative) : (y - rest) / derivative;
  }
  return x;
}

template <class T>
LS_FN T erfinv(T y) {
  return T(ls::copysign(inverse_erf<double>(ls::abs(y), 1.0 - ls::abs(y)), y));
}
template <class T>
LS_FN T erfcinv(T y) {
  return T(y > 1 ? -inverse_erf<double>(y - 1.0, 2.0 - y) : inverse_erf<double>(1.0 - y, y));
}

/// In the tail, erfc would magnify the rounding of its argument, so that error is taken out again.
template <class T>
LS_FN T normcdf(T x) {
  constexpr double factor = -0.7071067811865476, rest_of_factor = 4.833646656726457e-17;
  const double scaled = x * factor, error = ls::fma(double(x), factor, -scaled) + x * rest_of_factor;
  const double half = ls::erfc(scaled) / 2;
  return T(scaled > 1 && half > 0 ? half - 2 * scaled * error * half : half);
}

/// exp(x * x) * erfc(x)
template <class T>
LOCKSTEP_APART T erfcx(T given) {
  const double x = given, square = x * x;
  if (x < -27) return T(infinity());
  if (!(x > 25)) {
    const double growth = ls::exp(square) * ls::erfc(x);
    return T(ls::isinf(growth) ? growth : ls::fma(growth, ls::fma(x, x, -square), growth));
  }
  double series = 1;  // asymptotic
  for (int odd = 15; odd > 0; odd -= 2) series = 1 - odd / (2 * square) * series;
  return T(0.5641895835477563 * series / x);
}

// Of complex numbers.

template <class T>
LOCKSTEP_APART T complex_power(T base, T exponent) {
  if (exponent == T(0)) return T(1);
  return base == T(0) && exponent.real() > 0 ? T(0) : ls::exp(exponent * ls::log(base));
}

using ls::detail::with_sign_of;

/// sinh if `odd`, and else cosh. These and tanh have the bits of the array functions.
template <class T>
LOCKSTEP_APART ls::complex<T> hyperbolic(ls::complex<T> z, bool odd) {
  const T x = z.real(), y = z.imag();
  const bool steep = ls::abs(x) > ls::detail::steep_exponent<T>, lost = !ls::isfinite(y);
  const T sine = ls::sinh(steep ? x / 2 : x), cosine = ls::cosh(steep ? x / 2 : x), second = steep ? 2 * cosine : 1;
  const T real = (odd ? sine : cosine) * ls::cos(y) * second, imag = (odd ? cosine : sine) * ls::sin(y) * second;
  if (odd) return {lost && (x == 0 || ls::isinf(x)) ? x : real, y == 0 ? y : imag};
  return {lost && ls::isinf(x) ? cosine : real, y == 0 ? with_sign_of(T(1), x) * y : lost && x == 0 ? x : imag};
}

template <class T>
LS_FN ls::complex<T> sinh(ls::complex<T> z) {
  return hyperbolic(z, true);
}
template <class T>
LS_FN ls::complex<T> cosh(ls::complex<T> z) {
  return hyperbolic(z, false);
}

/// Kahan's form. Far from the imaginary axis tanh(x) rounds to 1, and sinh(x) is on its way to overflow.
template <class T>
LOCKSTEP_APART ls::complex<T> tanh(ls::complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (ls::isinf(x)) return {with_sign_of(T(1), x), with_sign_of(T(0), y)};
  const T tangent = ls::tan(y), sine = ls::sinh(x), beta = 1 + tangent * tangent, divisor = 1 + beta * sine * sine;
  const bool far = ls::abs(x) > (sizeof(T) == 4 ? 10 : 20) && ls::isfinite(y);
  const T real = far ? with_sign_of(T(1), x) : beta * ls::sqrt(1 + sine * sine) * sine / divisor;
  const T imag = far ? 4 * (tangent / beta) * ls::exp(-2 * ls::abs(x)) : tangent / divisor;
  return {x == 0 ? x : real, y == 0 ? y : imag};
}

template <class T>
LS_FN ls::complex<T> times_i(ls::complex<T> z) {
  return {-z.imag(), z.real()};
}
template <class T>
LS_FN ls::complex<T> sin(ls::complex<T> z) {
  return -times_i(py::sinh(times_i(z)));
}
template <class T>
LS_FN ls::complex<T> cos(ls::complex<T> z) {
  return py::cosh(times_i(z));
}
template <class T>
LS_FN ls::complex<T> tan(ls::complex<T> z) {
  return -times_i(py::tanh(times_i(z)));
}

}  // namespace py
