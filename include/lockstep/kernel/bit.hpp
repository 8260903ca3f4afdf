// Counting and moving bits, as in <bit>. Each takes any integer type, and reads a signed one as its bit pattern.
#pragma once

#include <lockstep/detail/scalar.hpp>

namespace lockstep {

namespace detail {

template <class T>
inline constexpr int bit_count = 8 * sizeof(T);

/// The bits of x and no copies of its sign, in 32 bits if they fit.
template <integer T>
LS_FN constexpr auto zero_extend(T x) {
  if constexpr (sizeof(T) == 8) {
    return static_cast<unsigned long long>(x);
  } else {
    return static_cast<unsigned>(x) & (~0U >> (32 - bit_count<T>));
  }
}

}  // namespace detail

template <class To, class From>
LS_FN constexpr To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "ls::bit_cast: the two types must have the same size");
  return __builtin_bit_cast(To, from);
}

template <detail::integer T>
LS_FN int popcount(T x) {
  const auto bits = detail::zero_extend(x);
#ifdef __CUDA_ARCH__
  return sizeof(T) == 8 ? __popcll(bits) : __popc(static_cast<unsigned>(bits));
#else
  return __builtin_popcountll(bits);
#endif
}

/// The zeros above the highest set bit: all of them for 0.
template <detail::integer T>
LS_FN int countl_zero(T x) {
  const auto bits = detail::zero_extend(x);
#ifdef __CUDA_ARCH__
  return sizeof(T) == 8 ? __clzll(static_cast<long long>(bits))
                        : __clz(static_cast<int>(bits)) - (32 - detail::bit_count<T>);
#else
  return bits == 0 ? detail::bit_count<T> : __builtin_clzll(bits) - (64 - detail::bit_count<T>);
#endif
}

template <detail::integer T>
LS_FN T bit_reverse(T x) {
  using word = decltype(detail::zero_extend(x));
  word bits = detail::zero_extend(x);
#ifdef __CUDA_ARCH__
  bits = sizeof(T) == 8 ? static_cast<word>(__brevll(bits)) : __brev(static_cast<unsigned>(bits));
#else
  for (int run = 1; run < detail::bit_count<word>; run *= 2) {
    const word lower = ~word{0} / ((word{1} << run) + 1);  // runs of ones and zeros in turn
    bits = ((bits & lower) << run) | ((bits >> run) & lower);
  }
#endif
  return static_cast<T>(bits >> (detail::bit_count<word> - detail::bit_count<T>));
}

/// The zeros below the lowest set bit: all of them for 0.
template <detail::integer T>
LS_FN int countr_zero(T x) {
#ifdef __CUDA_ARCH__
  return lockstep::countl_zero(lockstep::bit_reverse(x));
#else
  return x == 0 ? detail::bit_count<T> : __builtin_ctzll(detail::zero_extend(x));
#endif
}

/// The bits that x needs: 0 for 0.
template <detail::integer T>
LS_FN int bit_width(T x) {
  return detail::bit_count<T> - lockstep::countl_zero(x);
}

/// Takes any count; a negative one rotates the other way.
template <detail::integer T>
LS_FN constexpr T rotl(T x, int count) {
  constexpr unsigned last = detail::bit_count<T> - 1;
  const auto bits = detail::zero_extend(x);
  const auto left = static_cast<unsigned>(count);
  return static_cast<T>((bits << (left & last)) | (bits >> ((0U - left) & last)));
}

template <detail::integer T>
LS_FN constexpr T rotr(T x, int count) {
  return lockstep::rotl(x, -(count % detail::bit_count<T>));
}

}  // namespace lockstep
