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
  if (given == 0) return 1 / given;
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

template <class T>
LOCKSTEP_APART T lgamma(T given) {
  const double x = ls::abs(given);
  if (ls::isinf(x) || (given <= 0 && given == ls::trunc(given))) return T(infinity());
  if (x < 0x1p-60) return T(-ls::log(x));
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

// Of complex numbers.

template <class T>
LOCKSTEP_APART T complex_power(T base, T exponent) {
  if (exponent == T(0)) return T(1);
  return base == T(0) && exponent.real() > 0 ? T(0) : ls::exp(exponent * ls::log(base));
}

template <class T>
LOCKSTEP_APART ls::complex<T> sinh(ls::complex<T> z) {
  return {ls::sinh(z.real()) * ls::cos(z.imag()), ls::cosh(z.real()) * ls::sin(z.imag())};
}
template <class T>
LOCKSTEP_APART ls::complex<T> cosh(ls::complex<T> z) {
  return {ls::cosh(z.real()) * ls::cos(z.imag()), ls::sinh(z.real()) * ls::sin(z.imag())};
}

/// Kahan's form, which does not overflow.
template <class T>
LOCKSTEP_APART ls::complex<T> tanh(ls::complex<T> z) {
  const T real = ls::tanh(z.real()), imag = ls::tan(z.imag()), sech = 1 / ls::cosh(z.real()), both = real * imag;
  const T divisor = 1 + both * both;
  return {real * (1 + imag * imag) / divisor, imag / divisor * sech * sech};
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
