// The one place where the compiler instantiates the math library.
#include <lockstep/detail/math/functions.hpp>
#include <lockstep/detail/math/philox.hpp>
#include <lockstep/error.hpp>

#include "ir/kernel/symbolic.hpp"
#include "ir/ops/meaning.hpp"
#include "ir/wide_vectors.hpp"

#include <limits>

namespace lockstep::ir::meaning {
namespace {

namespace library = detail::math;
using library::sym;

/// `F` is a lambda that forwards to one template of the library.
template <class T, int arity, class F>
LOCKSTEP_WIDE_VECTORS void apply(void* result, const void* first, const void* second, int count) {
  const T *const a = static_cast<const T*>(first), *const b = static_cast<const T*>(second);
  for (int i = 0; i < count; ++i) {
    if constexpr (arity == 1)
      static_cast<T*>(result)[i] = F{}(a[i]);
    else
      static_cast<T*>(result)[i] = F{}(a[i], b[i]);
  }
}

template <class T, int arity, class F>
const function& function_of(const char* name, F) {
  static const function* const made = [&] {
    function* traced = nullptr;
    if constexpr (arity == 1)
      traced = library::trace<T>(name, F{});
    else
      traced = library::trace<T, T>(name, F{});
    traced->plain = apply<T, arity, F>;
    return traced;
  }();
  return *made;
}

template <class T>
const function& function_of(op code) {
  switch (code) {
#define LOCKSTEP_CASE(name, arity) \
  case op::name: return function_of<T, arity>(#name, [](auto... x) { return library::name(x...); });
    LOCKSTEP_MATH_FUNCTIONS(LOCKSTEP_CASE)
#undef LOCKSTEP_CASE
    default: throw internal_error("kernel IR: not a function of the math library");
  }
}

/// While the quotient is small, one division and one fma are exact; the C library's fmod takes a loop.
template <class T>
value fmod_of(sym<T> a, sym<T> b) {
  using limits = std::numeric_limits<T>;
  const sym<T> divisor = abs(b), quotient = trunc(abs(a) / divisor);
  const sym<T> rest = fma(-quotient, divisor, abs(a));  // negative if the quotient was rounded up
  const sym<T> usual{copysign(select(rest < 0, rest + divisor, rest).v, a.v)};
  const sym<bool> easy = (quotient < 1 / limits::epsilon()) & (divisor < limits::infinity());
  return rarely(!easy, usual, [](sym<T> x, sym<T> y) { return sym<T>{x.v % y.v}; }, a, b).v;
}

template <class T>
value real_from(op code, library::philox_block<sym<library::u32>> block) {
  return code == op::uniform ? library::uniform_from<T>(block).v : library::normal_from<T>(block).v;
}

}  // namespace

value math(op code, std::initializer_list<value> in) {
  return call(in.begin()->type == float32 ? function_of<float>(code) : function_of<double>(code), in);
}

value real_fmod(value a, value b) {
  return a.type == float32 ? fmod_of(sym<float>{a}, sym<float>{b}) : fmod_of(sym<double>{a}, sym<double>{b});
}

value random(op code, dtype type, value position, value key, value iteration, value attempt) {
  using half = sym<library::u32>;
  const auto low = [](value whole) { return half{convert(uint32, whole)}; };
  const auto high = [&](value whole) { return bytes_of(whole.type) == 8 ? low(whole >> 32) : 0; };
  const auto block = library::philox(
      low(key), high(key), library::philox_block<half>{low(position), high(position), low(iteration), low(attempt)});
  if (type == uint32) return block.w0.v;
  if (type == uint64) {
    const value upper = convert(uint64, block.w0.v) << 32;
    return upper | convert(uint64, block.w1.v);
  }
  return type == float32 ? real_from<float>(code, block) : real_from<double>(code, block);
}

}  // namespace lockstep::ir::meaning
