// NumPy's rules for lengths, axes and scaling.
#include <lockstep/array/fft.hpp>
#include <lockstep/array/padding.hpp>

#include "numpy/linalg/transforms.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::fft {
namespace {

using namespace arrays;
using namespace algebra;
using libraries::transform;

/// The axes to transform, counted from 0, and the length of each signal.
struct domain {
  std::vector<int> over;
  extents lengths;
};

std::vector<int> listed(const char* call, const array& a, const axes& given, std::int64_t otherwise_last) {
  std::vector<int> list;
  if (const std::optional<shape>& named = detail::access::state(given)) {
    for (const std::int64_t axis : *named) list.push_back(axis_of(call, a, axis));
  } else {
    for (std::int64_t axis = -otherwise_last; axis < 0; ++axis) list.push_back(axis_of(call, a, axis));
  }
  return list;
}

void require_points(const char* call, std::int64_t n) {
  if (n < 1) fail<value_error>(call, "invalid number of data points ({}); a length must be at least 1", n);
}

domain domain_of(const char* call, transform what, const array& a, const shape& s, const axes& given) {
  domain asked{listed(call, a, given, s.empty() ? a.ndim() : std::ssize(s)), {}};
  if (!s.empty() && s.size() != asked.over.size())
    fail<value_error>(call, "there are {} lengths, {}, for {} axes", s.size(), to_string(s), asked.over.size());
  for (std::size_t k = 0; k < asked.over.size(); ++k)
    asked.lengths.push_back(s.empty() || s[k] == -1 ? a.shape(asked.over[k]) : s[k]);
  if (asked.over.empty() && (what == transform::from_real || what == transform::to_real))
    fail<index_error>(call, "a real transform needs at least one axis");
  if (what == transform::to_real && s.empty()) asked.lengths.back() = 2 * (asked.lengths.back() - 1);
  for (const std::int64_t n : asked.lengths) require_points(call, n);
  return asked;
}

array resized(const array& a, int axis, std::int64_t extent) {
  return extent < a.shape(axis) ? slice_along_axis(a, {0, extent}, axis) : padded(a, axis, 0, extent);
}

/// The axes are distinct.
array at_once(const char* call, transform what, array a, const domain& asked, double scale) {
  const int last = asked.over.back();
  const std::int64_t n = asked.lengths.back();
  for (std::size_t k = 0; k + 1 < asked.over.size(); ++k) a = resized(a, asked.over[k], asked.lengths[k]);
  a = resized(a, last, what == transform::to_real ? n / 2 + 1 : n);
  if (a.size() > 0) return transformed(call, what, std::move(a), asked.over, n, scale);
  extents result = extents_of(a);
  result[last] = what == transform::from_real ? n / 2 + 1 : n;
  return zeros(result, what == transform::to_real ? ir::part_type(a.dtype()) : complex_type(a.dtype()), a.device());
}

/// An axis that is named twice is transformed twice.
array one_by_one(const char* call, transform what, array a, const domain& asked, double scale) {
  const std::size_t last = asked.over.size() - 1;
  for (std::size_t done = 0; done <= last; ++done) {
    const std::size_t k = what == transform::to_real ? done : last - done;
    const transform complex = libraries::is_forward(what) ? transform::forward : transform::inverse;
    a = at_once(call, k == last ? what : complex, std::move(a), {{asked.over[k]}, {asked.lengths[k]}},
                k == last ? scale : 1);
  }
  return a;
}

array over_axes(const char* call, transform what, const array& a, const shape& s, const axes& over, norm scaling) {
  const domain asked = domain_of(call, what, a, s, over);
  if (what == transform::from_real && ir::is_complex(a.dtype()))
    fail<type_error>(call, "it takes real numbers, not {}; pass real(a), or use the complex transform",
                     to_string(a.dtype()));
  const dtype complex = complex_type(a.dtype());
  if (asked.over.empty()) return astype(a, complex);
  const bool repeats =
      std::ranges::any_of(asked.over, [&](int axis) { return std::ranges::count(asked.over, axis) > 1; });
  double points = 1;
  for (const std::int64_t n : asked.lengths) points *= static_cast<double>(n);
  const bool divides = scaling != (libraries::is_forward(what) ? norm::backward : norm::forward);
  const double scale = scaling == norm::ortho ? 1 / std::sqrt(points) : divides ? 1 / points : 1;
  return dense((repeats ? one_by_one : at_once)(
      call, what, as_type(a, what == transform::from_real ? ir::part_type(complex) : complex), asked, scale));
}

array over_axis(const char* call, transform what, const array& a, length n, int axis, norm scaling) {
  if (n) require_points(call, *n);
  return over_axes(call, what, a, n ? shape{*n} : shape{}, axis, scaling);
}

norm opposite(norm scaling) {
  return scaling == norm::ortho ? scaling : scaling == norm::forward ? norm::backward : norm::forward;
}

double frequency_step(const char* call, std::int64_t n, double spacing, dtype type) {
  require_points(call, n);
  if (!ir::is_float(type)) fail<value_error>(call, "frequencies are float32 or float64, not {}", to_string(type));
  return 1 / (static_cast<double>(n) * spacing);
}

array shifted(const char* call, const array& a, const axes& given, int sign) {
  const std::vector<int> over = listed(call, a, given, a.ndim());
  extents shifts;
  for (const int axis : over) shifts.push_back(sign * (a.shape(axis) / 2));
  return over.empty() ? copy(a) : roll(a, shifts, over);
}

}  // namespace

array fft(const array& a, length n, int axis, norm scaling) {
  return over_axis("fft::fft", transform::forward, a, n, axis, scaling);
}
array ifft(const array& a, length n, int axis, norm scaling) {
  return over_axis("fft::ifft", transform::inverse, a, n, axis, scaling);
}
array rfft(const array& a, length n, int axis, norm scaling) {
  return over_axis("fft::rfft", transform::from_real, a, n, axis, scaling);
}
array irfft(const array& a, length n, int axis, norm scaling) {
  return over_axis("fft::irfft", transform::to_real, a, n, axis, scaling);
}
array hfft(const array& a, length n, int axis, norm scaling) {
  return over_axis("fft::hfft", transform::to_real, conjugated(a), n, axis, opposite(scaling));
}
array ihfft(const array& a, length n, int axis, norm scaling) {
  return conj(over_axis("fft::ihfft", transform::from_real, a, n, axis, opposite(scaling)));
}

#define LOCKSTEP_TRANSFORM(name, what)                                         \
  array name(const array& a, const shape& s, const axes& over, norm scaling) { \
    return over_axes("fft::" #name, transform::what, a, s, over, scaling);     \
  }
LOCKSTEP_TRANSFORM(fftn, forward)
LOCKSTEP_TRANSFORM(ifftn, inverse)
LOCKSTEP_TRANSFORM(rfftn, from_real)
LOCKSTEP_TRANSFORM(irfftn, to_real)
LOCKSTEP_TRANSFORM(fft2, forward)
LOCKSTEP_TRANSFORM(ifft2, inverse)
LOCKSTEP_TRANSFORM(rfft2, from_real)
LOCKSTEP_TRANSFORM(irfft2, to_real)
#undef LOCKSTEP_TRANSFORM

array fftfreq(std::int64_t n, double spacing, dtype type, device on) {
  const double step = frequency_step("fft::fftfreq", n, spacing, type);
  const array k = arange(n, int64, on);
  return as_type(where(k < (n + 1) / 2, k, k - n) * step, type);
}

array rfftfreq(std::int64_t n, double spacing, dtype type, device on) {
  const double step = frequency_step("fft::rfftfreq", n, spacing, type);
  return as_type(arange(n / 2 + 1, int64, on) * step, type);
}

array fftshift(const array& a, const axes& over) { return shifted("fft::fftshift", a, over, 1); }
array ifftshift(const array& a, const axes& over) { return shifted("fft::ifftshift", a, over, -1); }

}  // namespace lockstep::fft
