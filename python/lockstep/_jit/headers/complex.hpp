// What <cupy/complex.cuh> and <cuComplex.h> declare. It follows c_math.hpp.
namespace {
namespace cuda_c {

using ls::arg, ls::complex, ls::conj, ls::norm, ls::polar;
using py::cos, py::cosh, py::sin, py::sinh, py::tan, py::tanh;

template <class T>
LS_FN T real(complex<T> z) {
  return z.real();
}
template <class T>
LS_FN T imag(complex<T> z) {
  return z.imag();
}
template <class T>
LS_FN complex<T> pow(complex<T> base, exactly<complex<T>> exponent) {
  return py::complex_power(base, exponent);
}
template <arithmetic X, class T>
LS_FN complex<T> pow(X base, complex<T> exponent) {
  return py::complex_power(complex<T>(base), exponent);
}

namespace thrust {
using cuda_c::arg, cuda_c::complex, cuda_c::conj, cuda_c::norm, cuda_c::polar, cuda_c::pow;
using ls::abs, ls::exp, ls::log, ls::sqrt, py::cos, py::cosh, py::sin, py::sinh, py::tan, py::tanh;
}  // namespace thrust

#define LS_CU_COMPLEX(Name, T, f)                                                         \
  using Name = T##2;                                                                      \
  LS_FN complex<T> as_complex(Name z) { return {z.x, z.y}; }                              \
  LS_FN Name as_pair(complex<T> z) { return {z.real(), z.imag()}; }                       \
  LS_FN Name make_##Name(T x, T y) { return {x, y}; }                                     \
  LS_FN T cuCreal##f(Name z) { return z.x; }                                              \
  LS_FN T cuCimag##f(Name z) { return z.y; }                                              \
  LS_FN T cuCabs##f(Name z) { return ls::abs(as_complex(z)); }                            \
  LS_FN Name cuConj##f(Name z) { return {z.x, -z.y}; }                                    \
  LS_FN Name cuCadd##f(Name a, Name b) { return as_pair(as_complex(a) + as_complex(b)); } \
  LS_FN Name cuCsub##f(Name a, Name b) { return as_pair(as_complex(a) - as_complex(b)); } \
  LS_FN Name cuCmul##f(Name a, Name b) { return as_pair(as_complex(a) * as_complex(b)); } \
  LS_FN Name cuCdiv##f(Name a, Name b) { return as_pair(as_complex(a) / as_complex(b)); } \
  LS_FN Name cuCfma##f(Name a, Name b, Name c) { return cuCadd##f(cuCmul##f(a, b), c); }
LS_CU_COMPLEX(cuFloatComplex, float, f)
LS_CU_COMPLEX(cuDoubleComplex, double, )
#undef LS_CU_COMPLEX

using cuComplex = cuFloatComplex;
LS_FN cuComplex make_cuComplex(float x, float y) { return {x, y}; }

}  // namespace cuda_c
}  // namespace
