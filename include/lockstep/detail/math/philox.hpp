// Random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and uniform and normal numbers from it.
// Users rely on these streams, so no change here may change a bit of them. U is u32, plain or symbolic.
#pragma once

#include <lockstep/detail/math/logarithm.hpp>

namespace lockstep::detail::math {

inline constexpr u64 draw_key_step = 0x9e3779b97f4a7c15;

/// The key of a seed's draw number `draw`. Scrambling the seed (SplitMix64's finaliser) keeps the draws of nearby seeds
/// apart. The key is affine in `draw`, so a loop can step it.
LS_FN constexpr u64 draw_key(u64 seed, u64 draw) {
  u64 mixed = seed + draw_key_step;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return (mixed ^ (mixed >> 31)) + draw * draw_key_step;
}

template <class U>
struct philox_block {
  U w0, w1, w2, w3;
};

template <int Rounds = 10, class U>
LS_FN philox_block<U> philox(U key_lo, U key_hi, philox_block<U> counter) {
  constexpr u32 multiplier0 = 0xd2511f53;
  constexpr u32 multiplier1 = 0xcd9e8d57;
  const philox_block<U> next{mul_high(counter.w2, multiplier1) ^ counter.w1 ^ key_lo, counter.w2 * multiplier1,
                             mul_high(counter.w0, multiplier0) ^ counter.w3 ^ key_hi, counter.w0 * multiplier0};
  if constexpr (Rounds == 1) {
    return next;
  } else {
    return philox<Rounds - 1>(key_lo + 0x9e3779b9U, key_hi + 0xbb67ae85U, next);
  }
}

/// The first random bits of one element on one iteration of a loop. The counter's last word numbers any further ones.
template <class U>
LS_FN philox_block<U> random_block(U key_lo, U key_hi, U element_lo, U element_hi, U iteration) {
  return philox(key_lo, key_hi, philox_block<U>{element_lo, element_hi, iteration, iteration & 0U});
}

/// A multiple of 2^-24 (float) or 2^-53 (double) in [0, 1).
template <class T, class U>
LS_FN like<U, T> uniform_from(philox_block<U> block) {
  const auto top_bits = [](U word, u32 count) { return convert<T>(bit_cast<i32>(word >> (32 - count))); };
  if constexpr (is_same<T, float>) {
    return top_bits(block.w0, 24) * 0x1p-24F;
  } else {
    return fma(top_bits(block.w0, 27), 0x1p-27, top_bits(block.w1, 26) * 0x1p-53);
  }
}

template <class T, class U>
LS_FN like<U, T> uniform(U key_lo, U key_hi, U element_lo, U element_hi, U iteration) {
  return uniform_from<T>(random_block(key_lo, key_hi, element_lo, element_hi, iteration));
}

/// Box and Muller's transform of u in (0, 1] and v in [-1, 1]. The sine over half a turn has the same distribution as
/// the cosine over a whole one, and needs no reduction.
template <class R>
LS_FN R box_muller(R u, R v) {
  const auto [e, f] = reduce_log(u);
  const R radius = sqrt(fma(f, normal_radius_polynomial(f), e * scalar_of<R>{-1.3862943611198906}));  // -2 log u
  return radius * (v * normal_angle_polynomial(v * v));
}

/// A standard normal number. It reaches 6.7 (float) or 9.4 (double) deviations.
template <class T, class U>
LS_FN like<U, T> normal_from(philox_block<U> block) {
  if constexpr (is_same<T, float>) {
    const auto u = fma(convert<T>(block.w0), 0x1p-32F, 0x1p-33F);
    return box_muller(u, fma(convert<T>(bit_cast<i32>(block.w1)), 0x1p-31F, 0x1p-32F));
  } else {
    const auto u = fma(convert<T>(block.w0), 0x1p-32, fma(convert<T>(block.w1), 0x1p-64, 0x1p-65));
    const auto v_lo = fma(convert<T>(block.w3), 0x1p-63, 0x1p-64);
    return box_muller(u, fma(convert<T>(bit_cast<i32>(block.w2)), 0x1p-31, v_lo));
  }
}

template <class T, class U>
LS_FN like<U, T> normal(U key_lo, U key_hi, U element_lo, U element_hi, U iteration) {
  return normal_from<T>(random_block(key_lo, key_hi, element_lo, element_hi, iteration));
}

}  // namespace lockstep::detail::math
