// Atomic operations on global and shared memory, for 32-bit and 64-bit integers, float and double.
//
// Each returns the value that it found. They are atomic among all threads of a launch, and relaxed: they order no other
// access. Integers wrap.
#pragma once

#include <lockstep/kernel/bit.hpp>
#include <lockstep/math.hpp>

namespace lockstep {

namespace detail {

template <class T>
LS_FN constexpr void require_atomic() {
  static_assert(real<T> || (integer<T> && sizeof(T) >= 4),
                "ls::atomic_*: the target must be a writable 32-bit or 64-bit integer, float or double");
}

template <class T>
LS_FN constexpr void require_atomic_integer() {
  static_assert(integer<T> && sizeof(T) >= 4,
                "ls::atomic_and, atomic_or and atomic_xor: the target must be a writable 32-bit or 64-bit integer");
}

#ifdef __CUDA_ARCH__
// CUDA has overloads for only some of the types of each size.
template <bool Wide, bool Signed>
struct cuda_word : identity<unsigned> {};
template <>
struct cuda_word<false, true> : identity<int> {};
template <>
struct cuda_word<true, false> : identity<unsigned long long> {};
template <>
struct cuda_word<true, true> : identity<long long> {};

/// Calls operation(address, values...) with T's bits as one of CUDA's integers.
template <bool Signed = false, class T, class Operation, class... Values>
LS_FN T on_word(Operation operation, T& target, Values... values) {
  using word = typename cuda_word<sizeof(T) == 8, Signed>::type;
  return lockstep::bit_cast<T>(operation(reinterpret_cast<word*>(&target), lockstep::bit_cast<word>(values)...));
}
#endif

}  // namespace detail

/// Reads a value that other threads may be changing atomically.
template <class T>
LS_FN T atomic_load(const T& target) {
  detail::require_atomic<T>();
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile T*>(&target);
#else
  T found;
  __atomic_load(&target, &found, __ATOMIC_RELAXED);
  return found;
#endif
}

template <class T>
LS_FN void atomic_store(T& target, detail::exactly<T> value) {
  detail::require_atomic<T>();
#ifdef __CUDA_ARCH__
  *static_cast<volatile T*>(&target) = value;
#else
  __atomic_store(&target, &value, __ATOMIC_RELAXED);
#endif
}

template <class T>
LS_FN T atomic_exchange(T& target, detail::exactly<T> value) {
  detail::require_atomic<T>();
#ifdef __CUDA_ARCH__
  return detail::on_word([](auto* address, auto word) { return atomicExch(address, word); }, target, value);
#else
  T found;
  __atomic_exchange(&target, &value, &found, __ATOMIC_RELAXED);
  return found;
#endif
}

/// Compare and swap: stores `desired` if the target has the bits of `expected`.
template <class T>
LS_FN T atomic_cas(T& target, detail::exactly<T> expected, detail::exactly<T> desired) {
  detail::require_atomic<T>();
#ifdef __CUDA_ARCH__
  return detail::on_word([](auto* address, auto from, auto to) { return atomicCAS(address, from, to); }, target,
                         expected, desired);
#else
  __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

namespace detail {

template <class T>
LS_FN bool same_bits(T a, T b) {
  if constexpr (real<T>) {
    return math::to_bits(a) == math::to_bits(b);
  } else {
    return a == b;
  }
}

/// Replaces the target by change(target). Writes nothing if that is no change, as most minima and maxima are.
template <class T, class Change>
LS_FN T atomic_update(T& target, Change change) {
  for (T expected = lockstep::atomic_load(target);;) {
    const T desired = change(expected);
    const T found = same_bits(desired, expected) ? expected : lockstep::atomic_cas(target, expected, desired);
    if (same_bits(found, expected)) {
      return found;
    }
    expected = found;
  }
}

}  // namespace detail

/// A sum of floats depends on the order in which threads arrive, so its bits vary from run to run. NVIDIA's GPUs also
/// flush subnormal floats here. For a repeatable sum, add integers or use block_reduce.
template <class T>
LS_FN T atomic_add(T& target, detail::exactly<T> value) {
  detail::require_atomic<T>();
  if constexpr (detail::real<T>) {
#ifdef __CUDA_ARCH__
    return atomicAdd(&target, value);
#elif defined(__HIP_DEVICE_COMPILE__)
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
#else
    return detail::atomic_update(target, [value](T old) { return old + value; });
#endif
  } else {
#ifdef __CUDA_ARCH__
    return detail::on_word([](auto* address, auto word) { return atomicAdd(address, word); }, target, value);
#else
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
#endif
  }
}

template <class T>
LS_FN T atomic_sub(T& target, detail::exactly<T> value) {
  if constexpr (detail::real<T>) {
    return lockstep::atomic_add(target, -value);
  } else {
    return lockstep::atomic_add(target, static_cast<T>(0 - detail::zero_extend(value)));
  }
}

/// Follows `minimum`, so the result does not depend on the order of arrival, even with NaN and -0.
template <class T>
LS_FN T atomic_min(T& target, detail::exactly<T> value) {
#ifdef __CUDA_ARCH__
  if constexpr (detail::integer<T>) {
    detail::require_atomic<T>();
    const auto least = [](auto* address, auto word) { return atomicMin(address, word); };
    return detail::on_word<(static_cast<T>(-1) < T{1})>(least, target, value);
  } else
#endif
  {
    return detail::atomic_update(target, [value](T old) { return lockstep::minimum(old, value); });
  }
}

template <class T>
LS_FN T atomic_max(T& target, detail::exactly<T> value) {
#ifdef __CUDA_ARCH__
  if constexpr (detail::integer<T>) {
    detail::require_atomic<T>();
    const auto greatest = [](auto* address, auto word) { return atomicMax(address, word); };
    return detail::on_word<(static_cast<T>(-1) < T{1})>(greatest, target, value);
  } else
#endif
  {
    return detail::atomic_update(target, [value](T old) { return lockstep::maximum(old, value); });
  }
}

template <class T>
LS_FN T atomic_and(T& target, detail::exactly<T> value) {
  detail::require_atomic_integer<T>();
#ifdef __CUDA_ARCH__
  return detail::on_word([](auto* address, auto word) { return atomicAnd(address, word); }, target, value);
#else
  return __atomic_fetch_and(&target, value, __ATOMIC_RELAXED);
#endif
}

template <class T>
LS_FN T atomic_or(T& target, detail::exactly<T> value) {
  detail::require_atomic_integer<T>();
#ifdef __CUDA_ARCH__
  return detail::on_word([](auto* address, auto word) { return atomicOr(address, word); }, target, value);
#else
  return __atomic_fetch_or(&target, value, __ATOMIC_RELAXED);
#endif
}

template <class T>
LS_FN T atomic_xor(T& target, detail::exactly<T> value) {
  detail::require_atomic_integer<T>();
#ifdef __CUDA_ARCH__
  return detail::on_word([](auto* address, auto word) { return atomicXor(address, word); }, target, value);
#else
  return __atomic_fetch_xor(&target, value, __ATOMIC_RELAXED);
#endif
}

/// Orders this thread's accesses before the fence against those after it, for all threads of the launch. To hand data
/// to another block, write it, fence, and change a flag atomically; the reader sees the flag, fences, and reads.
LS_FN void memory_fence() {
#ifdef __CUDA_ARCH__
  __threadfence();
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

}  // namespace lockstep
