// The `Line` of steps.h for a CPU, on vectors of complex numbers.
#pragma once

#include "routines/fft/plan.hpp"
#include "routines/host/elements.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

namespace lockstep::routines::fft {

/// One complex number, by which all lanes are multiplied.
template <class T>
struct shared_factor {
  T x, y;
};

/// `lanes` complex numbers, as they lie in memory.
template <class T, int lanes>
struct pack {
  using vector [[gnu::vector_size(2 * lanes * sizeof(T))]] = T;
  vector parts;

  static pack load(const T* from) {
    pack loaded;
    std::memcpy(&loaded.parts, from, sizeof(vector));
    return loaded;
  }

  static pack repeated(T real, T imaginary) {
    return [&]<int... i>(std::integer_sequence<int, i...>) {
      return pack{vector{(i % 2 == 0 ? real : imaginary)...}};
    }(std::make_integer_sequence<int, 2 * lanes>{});
  }

  /// Part i of the result is part `(i & keep) ^ flip`.
  template <int keep, int flip>
  [[nodiscard]] pack shuffled() const {
    return [&]<int... i>(std::integer_sequence<int, i...>) {
      return pack{__builtin_shufflevector(parts, parts, ((i & keep) ^ flip)...)};
    }(std::make_integer_sequence<int, 2 * lanes>{});
  }

  template <class Parts>
  [[nodiscard]] pack times(const Parts& real, const Parts& imaginary) const {
    const vector straight = parts * real, crossed = shuffled<~0, 1>().parts * imaginary;
    return [&]<int... i>(std::integer_sequence<int, i...>) {
      return pack{__builtin_shufflevector(straight - crossed, straight + crossed, (i + i % 2 * 2 * lanes)...)};
    }(std::make_integer_sequence<int, 2 * lanes>{});
  }

  friend pack operator+(const pack& a, const pack& b) { return {a.parts + b.parts}; }
  friend pack operator-(const pack& a, const pack& b) { return {a.parts - b.parts}; }
  friend pack operator*(const pack& a, T real) { return {a.parts * real}; }
  friend pack operator*(const pack& a, const pack& b) {
    return a.times(b.template shuffled<~1, 0>().parts, b.template shuffled<~1, 1>().parts);
  }
  friend pack operator*(const pack& a, shared_factor<T> b) { return a.times(b.x, b.y); }
  friend pack turned(const pack& a, T sign) {
    return {a.template shuffled<~0, 1>().parts * repeated(-sign, sign).parts};
  }
  friend pack conjugate(const pack& a) { return {a.parts * repeated(1, -1).parts}; }
  friend pack real_part(const pack& a) { return {repeated(1, 0).parts != 0 ? a.parts : vector{}}; }
};

/// The lanes are neighbouring items of one dense line if `along`, and otherwise the same item of neighbouring lines.
template <class T, int lanes, bool along>
struct host_line {
  using real = T;
  using number = pack<T, lanes>;

  const T* from;
  T* to;
  std::int64_t from_stride, to_stride;  ///< in parts
  const T *factors, *roots;
  T scale;

  /// The processor does not see a column coming, so these ask for the rows ahead.
  static constexpr int ahead = along || lanes == 1 ? 0 : 4;

  [[nodiscard]] number in(std::int64_t j) const {
    if (ahead > 0) __builtin_prefetch(from + (j + ahead) * from_stride, 0, 2);
    return number::load(from + j * (along ? 2 : from_stride));
  }
  void out(std::int64_t j, const number& x) const {
    if (ahead > 0) __builtin_prefetch(to + (j + ahead) * to_stride, 1, 2);
    std::memcpy(to + j * (along ? 2 : to_stride), &x.parts, sizeof x);
  }
  [[nodiscard]] number mirrored(std::int64_t j) const {
    return along ? in(j - (lanes - 1)).template shuffled<~0, 2 * lanes - 2>() : in(j);
  }
  [[nodiscard]] auto factor(std::int64_t i) const {
    if constexpr (along || lanes == 1) {
      return number::load(factors + 2 * i);
    } else {
      return shared_factor<T>{factors[2 * i], factors[2 * i + 1]};
    }
  }
};

/// For a pass of span 1, whose neighbouring items write a radix apart.
template <class T, int lanes>
struct spreading_line : host_line<T, lanes, true> {
  std::int64_t radix;

  void out(std::int64_t j, const pack<T, lanes>& x) const {
    [&]<int... i>(std::integer_sequence<int, i...>) {
      (store(j + i * radix, {__builtin_shufflevector(x.parts, x.parts, 2 * i, 2 * i + 1)}), ...);
    }(std::make_integer_sequence<int, lanes>{});
  }

private:
  void store(std::int64_t j, const pack<T, 1>& x) const { std::memcpy(this->to + 2 * j, &x, sizeof x); }
};

template <int form, class Line>
struct arithmetic {
  using Element = typename Line::real;
  using Number = typename Line::number;
  using Root = shared_factor<Element>;
  using Index = std::int64_t;

  static Number zero_number() { return Number{}; }
  static Number read_at(const Line* line, Index j) { return line->in(j); }
  static Number read_mirrored(const Line* line, Index j) { return line->mirrored(j); }
  static void write_at(const Line* line, Index j, const Number& x) { line->out(j, x * line->scale); }
  static Number times_factor(const Line* line, const Number& x, Index i) { return x * line->factor(i); }
  static const Root* roots_of(const Line* line) { return reinterpret_cast<const Root*>(line->roots); }

#include "routines/host/element_members.h"
// This needs the members above.
#include "routines/fft/steps.h"
};

template <int form, class Line>
void run_item(const fft_step& now, const Line& line, std::int64_t j, std::int64_t k) {
  arithmetic<form, Line>::run_item(&now, &line, j, k);
}

}  // namespace lockstep::routines::fft
