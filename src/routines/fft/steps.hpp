// The arithmetic of the fixed-order FFT. A transform is a list of steps, each from one line of complex numbers to
// another, and a step's items are independent. So any schedule gives the same bits.
//
// The CPU compiles this file, and a GPU compiles its text. A `Line` supplies the types `real` and `number`,
// which may hold several complex numbers side by side, and:
//   in(j), out(j, x)   elements of the two lines
//   mirrored(j)        like in(j), for an index that falls where the item's rises
//   factor(i)          an entry of the step's table
//   roots()            the parts of the radix's roots of unity
// Of numbers there are +, -, * by a number or a real, conj, real_part, and turned(x, s), which is x times s i.
#pragma once

#include <lockstep/detail/annotations.hpp>

#if defined(__CUDACC_RTC__) || defined(__HIP__)
#define LS_UNROLLED _Pragma("unroll")
#else
#define LS_UNROLLED _Pragma("GCC unroll 8")
#endif

namespace lockstep::routines::fft {

/// Lengths with a larger prime factor go through Bluestein's convolution.
inline constexpr int largest_radix = 61;

/// A step's form is one of these, or the radix of a pass.
inline constexpr int any_odd_radix = 0, modulation = -1, folding = -2;

struct step {
  int form;
  int direction;  ///< the sign of the exponent
  long long in_length, out_length;
  long long items;
  long long span;          ///< of a pass: the length of the transforms that it joins
  long long table, roots;  ///< positions in the plan's table
  double scale = 1;        ///< of what it writes
};

template <class Number, class Real>
LS_FN void butterfly_4(Number& a, Number& b, Number& c, Number& d, Real direction) {
  const Number even_sum = a + c, even_difference = a - c, odd_sum = b + d, odd_difference = turned(b - d, direction);
  a = even_sum + odd_sum;
  b = even_difference + odd_difference;
  c = even_sum - odd_sum;
  d = even_difference - odd_difference;
}

template <class Number, class Real, class Put>
LS_FN void butterfly_8(Number* v, Real direction, Put put) {
  const auto root_half = static_cast<Real>(0.70710678118654752440);
  butterfly_4(v[0], v[2], v[4], v[6], direction);
  butterfly_4(v[1], v[3], v[5], v[7], direction);
  v[3] = (turned(v[3], direction) + v[3]) * root_half;
  v[5] = turned(v[5], direction);
  v[7] = (turned(v[7], direction) - v[7]) * root_half;
  LS_UNROLLED
  for (int t = 0; t < 8; t += 2) {
    put(t / 2, v[t] + v[t + 1]);
    put(t / 2 + 4, v[t] - v[t + 1]);
  }
}

/// Terms t and radix - t share a cosine and, but for its sign, a sine.
template <class Number, class Real, class Put>
LS_FN void butterfly_odd(Number* v, int radix, const Real* roots, Real direction, Put put) {
  Number total = v[0];
  for (int t = 1; 2 * t < radix; ++t) {
    const Number difference = v[t] - v[radix - t];
    v[t] = v[t] + v[radix - t];
    v[radix - t] = difference;
    total = total + v[t];
  }
  put(0, total);
  for (int u = 1; 2 * u < radix; ++u) {
    Number even = v[0] + v[1] * roots[2 * u], odd = v[radix - 1] * roots[2 * u + 1];
    for (int t = 2, turn = u; 2 * t < radix; ++t) {
      turn += turn + u < radix ? u : u - radix;
      even = even + v[t] * roots[2 * turn];
      odd = odd + v[radix - t] * roots[2 * turn + 1];
    }
    put(u, even + turned(odd, direction));
    put(radix - u, even - turned(odd, direction));
  }
}

/// Where one item writes. NVRTC would take a lambda for host code.
template <class Line, class Index>
struct outputs {
  const step& now;
  const Line& line;
  Index first, stride;
  LS_FN void operator()(int t, const typename Line::number& value) const {
    line.out(first + t * stride, value * static_cast<typename Line::real>(now.scale));
  }
};

/// Stockham's pass, by decimation in time. `k` is `j` modulo the span.
template <int form, class Line, class Index>
LS_FN void pass_item(const step& now, const Line& line, Index j, Index k) {
  const int radix = form == any_odd_radix ? now.form : form;
  const auto items = static_cast<Index>(now.items), span = static_cast<Index>(now.span);
  const auto direction = static_cast<typename Line::real>(now.direction);
  typename Line::number v[form == any_odd_radix ? largest_radix : form];
  v[0] = line.in(j);
  LS_UNROLLED
  for (int t = 1; t < radix; ++t) {
    v[t] = line.in(j + t * items);
    if (span > 1) v[t] = v[t] * line.factor((t - 1) * span + k);
  }
  const outputs<Line, Index> put{now, line, (j - k) * radix + k, span};
  if constexpr (form == 2) {
    put(0, v[0] + v[1]);
    put(1, v[0] - v[1]);
  } else if constexpr (form == 4) {
    butterfly_4(v[0], v[1], v[2], v[3], direction);
    LS_UNROLLED
    for (int t = 0; t < 4; ++t) put(t, v[t]);
  } else if constexpr (form == 8) {
    butterfly_8(v, direction, put);
  } else {
    butterfly_odd(v, radix, line.roots(), direction, put);
  }
}

/// Between the spectrum of 2 h reals and that of the h complex numbers with the same parts.
template <class Line, class Index>
LS_FN void folding_item(const step& now, const Line& line, Index j) {
  const bool forward = now.direction < 0;
  const auto half = static_cast<Index>(forward ? now.in_length : now.out_length);
  const bool at_end = j == 0 || j == half;
  auto a = line.in(at_end ? 0 : j), b = conj(line.mirrored(at_end && forward ? 0 : half - j));
  if (at_end && !forward) {
    a = real_part(a);
    b = real_part(b);
  }
  outputs<Line, Index>{now, line, j, 0}(
      0, (a + b) * static_cast<typename Line::real>(forward ? 0.5 : 1) + (a - b) * line.factor(j));
}

template <int form, class Line, class Index>
LS_FN void run_item(const step& now, const Line& line, Index j, Index k) {
  if constexpr (form == modulation) {
    outputs<Line, Index>{now, line, j, 0}(0, j < now.in_length ? line.in(j)*line.factor(j) : typename Line::number{});
  } else if constexpr (form == folding) {
    folding_item(now, line, j);
  } else {
    pass_item<form>(now, line, j, k);
  }
}

}  // namespace lockstep::routines::fft
