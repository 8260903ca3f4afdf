// Composed functions of each element, and calculus. The package adds NumPy's keywords.
#include <lockstep/array/calculus.hpp>
#include <lockstep/array/numeric.hpp>

#include "binding.hpp"
#include "ufunc.hpp"

namespace lockstep::python {
namespace {

void def_ufuncs(core_module& m) {
  def_ufunc(m, "positive", positive, "+x, a copy.");
  def_ufunc(m, "reciprocal", reciprocal, "1 / x, in the type of x.");
  def_ufunc(m, "fabs", fabs, "|x|, as a float.");
  def_ufunc(m, "divmod", divmod, "x1 // x2 and x1 % x2.");
  def_ufunc(m, "float_power", float_power, "x1 ** x2, in float64 or complex128.");
  def_ufunc(m, "fmin", fmin, "The lesser. A number wins over a NaN.");
  def_ufunc(m, "fmax", fmax, "The greater. A number wins over a NaN.");
  def_ufunc(m, "heaviside", heaviside, "0 below zero, 1 above it, and x2 at zero.");
  def_ufunc(m, "gcd", gcd, "The greatest common divisor.");
  def_ufunc(m, "lcm", lcm, "The least common multiple.");
  def_ufunc(m, "logaddexp", logaddexp, "log(exp(x1) + exp(x2)), without overflow.");
  def_ufunc(m, "logaddexp2", logaddexp2, "log2(2**x1 + 2**x2), without overflow.");
  def_ufunc(m, "sinc", sinc, "sin(pi x) / (pi x).");
  def_ufunc(m, "i0", i0, "The modified Bessel function of the first kind and order 0.");
  def_ufunc(m, "deg2rad", deg2rad, "Degrees as radians.");
  def_ufunc(m, "rad2deg", rad2deg, "Radians as degrees.");
  def_ufunc(m, "nextafter", nextafter, "The number next to x1 in the direction of x2.");
  def_ufunc(m, "spacing", spacing, "The step to the next number further from zero.");
  def_ufunc(m, "ldexp", ldexp, "x1 * 2**x2, rounded once.");
  def_ufunc(m, "frexp", frexp, "The mantissa, of magnitude in [0.5, 1), and the exponent.");
  def_ufunc(m, "modf", modf, "The fraction and the whole part.");
  def_ufunc(m, "bitwise_count", bitwise_count, "The number of set bits in |x|.");
  def_ufunc(m, "isposinf", isposinf, "Whether x is +inf.");
  def_ufunc(m, "isneginf", isneginf, "Whether x is -inf.");
}

void def_tests(core_module& m) {
  m.def("isreal", isreal, "x"_a, "Whether the imaginary part is zero.");
  m.def("iscomplex", iscomplex, "x"_a, "Whether the imaginary part is not zero.");
  m.def("real_if_close", real_if_close, "a"_a, "tol"_a = 100,
        "The real parts, if no imaginary part reaches `tol`, which above 1 counts in epsilons. Waits for the values.");
  m.def("isclose", isclose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8, "equal_nan"_a = false,
        "Whether |a - b| <= atol + rtol * |b|.");
  m.def("allclose", allclose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8, "equal_nan"_a = false,
        "Whether `isclose` holds everywhere; as in CuPy, a scalar on the device.");
  m.def("array_equal", array_equal, "a1"_a, "a2"_a, "equal_nan"_a = false,
        "Whether shapes and elements are equal; as in CuPy, a scalar on the device.");
  m.def("array_equiv", array_equiv, "a1"_a, "a2"_a, "Whether the two broadcast together and are then equal.");
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  def_ufuncs(m);
  def_tests(m);
  m.def(
      "round",
      [](array a, int decimals, nb::handle out) {
        const dtype type = out.is_none() ? a.dtype() : promote_types(a.dtype(), to_target(out).dtype());
        return deliver(round(as_type(std::move(a), type), decimals), out);
      },
      "a"_a, "decimals"_a = 0, "out"_a = nb::none(), "Rounds to so many decimals, and a half to even.");
  m.def(
      "angle", [](array z, bool deg) { return deg ? rad2deg(angle(std::move(z))) : angle(std::move(z)); }, "z"_a,
      "deg"_a = false, "The angle of a complex number, from -pi to pi.");
  m.def("_nan_to_num", nan_to_num);
  m.def("reinterpret", reinterpret, "a"_a, "dtype"_a,
        "The bytes of `a.view(dtype)` as a read-only copy, which fuses and may be used in a loop's body.");

  m.def("diff", diff, "a"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(), "append"_a = nb::none(),
        "Each element less the one before it, `n` times over.");
  m.def("ediff1d", ediff1d, "ary"_a, "to_end"_a = nb::none(), "to_begin"_a = nb::none(),
        "The differences of the flat array, with further elements at its ends.");
  m.def("_gradient", gradient);
  m.def("_trapezoid", trapezoid);
  m.def("_cross", cross);
}

}  // namespace lockstep::python
