// Random numbers for kernels: the streams that arrays draw from.
#pragma once

#include <lockstep/detail/math/philox.hpp>
#include <lockstep/detail/scalar.hpp>
#include <lockstep/kernel/small_array.hpp>

namespace lockstep {

/// One draw of a seeded generator: a table of random numbers with no state, so any thread may read any entry.
///
/// `philox{seed, n}.normal<float>(i)` is element i of the array that `random::default_rng(seed)` makes in its draw
/// number n, counting from 0. A thread that needs several numbers counts them with `iteration`. One entry serves one
/// number: `uniform` and `normal` of the same entry are not independent.
class philox {
public:
  LS_FN constexpr explicit philox(unsigned long long seed, unsigned long long draw = 0)
      : key_{detail::math::draw_key(seed, draw)} {}

  /// In [0, 1).
  template <detail::real T>
  [[nodiscard]] LS_FN T uniform(unsigned long long element, unsigned iteration = 0) const {
    return detail::math::uniform<T>(low(key_), high(key_), low(element), high(element), iteration);
  }

  /// With mean 0 and variance 1.
  template <detail::real T>
  [[nodiscard]] LS_FN T normal(unsigned long long element, unsigned iteration = 0) const {
    return detail::math::normal<T>(low(key_), high(key_), low(element), high(element), iteration);
  }

  /// The entry's 128 random bits.
  [[nodiscard]] LS_FN small_array<unsigned, 4> bits(unsigned long long element, unsigned iteration = 0) const {
    const auto block = detail::math::random_block(low(key_), high(key_), low(element), high(element), iteration);
    return {block.w0, block.w1, block.w2, block.w3};
  }

private:
  LS_FN static unsigned low(unsigned long long x) { return static_cast<unsigned>(x); }
  LS_FN static unsigned high(unsigned long long x) { return static_cast<unsigned>(x >> 32); }

  unsigned long long key_;
};

}  // namespace lockstep
