// Which types count as one number, and how they combine. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/number.hpp>

namespace lockstep::detail {

template <class T, class... Choices>
concept one_of = (math::is_same<T, Choices> || ...);

template <class T>
concept real = math::plain_real<T>;

template <class T>
concept integer = one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
                         long long, unsigned long long>;

template <class T>
concept arithmetic = real<T> || integer<T> || one_of<T, bool>;

/// The type of `?:` over two numbers: as for `+`, except that two equal small types stay small.
template <class A, class B>
using common = decltype(true ? A{} : B{});

template <class T>
struct identity {
  using type = T;
};

/// T, as a parameter that takes no part in deducing it.
template <class T>
using exactly = typename identity<T>::type;

template <class T>
struct real_of {
  using type = double;
};

template <>
struct real_of<float> {
  using type = float;
};

/// The type in which a math function of these arguments computes.
template <class... T>
using real_for = typename real_of<decltype((T{} + ...))>::type;

}  // namespace lockstep::detail
