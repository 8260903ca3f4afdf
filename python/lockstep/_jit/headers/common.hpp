// What kernels in Python and in CUDA C both need, beyond the kernel vocabulary.

#ifdef __HIP__
#error "kernels in Python and CUDA C do not run on hip devices; launch this one on the cpu device"
#endif

// In place of LS_FN, for a long function. A CPU's kernel inlines all else, and its compile time grows with the square.
#ifdef __CUDA_ARCH__
#define LOCKSTEP_APART LS_FN
#else
#define LOCKSTEP_APART [[gnu::noinline]] inline
#endif

namespace py {

using ls::index_t;

LS_FN constexpr double infinity() { return ls::bit_cast<double>(0x7ff0000000000000UL); }
LS_FN constexpr double nan() { return ls::bit_cast<double>(0x7ff8000000000000UL); }

/// Devices disagree on the sign of a NaN, so it must reach neither a number nor a text.
template <class T>
LS_FN T unsigned_nan(T x) {
  return x == x ? x : T(nan());
}
template <class T>
LS_FN T copysign(T magnitude, T sign) {
  return ls::copysign(magnitude, unsigned_nan(sign));
}
/// NaN gives 0.
template <class To, class Real>
LS_FN To saturate(Real x) {
  constexpr bool is_signed = To(-1) < To(0);
  constexpr To highest = To(~0UL >> (64 - 8 * sizeof(To) + is_signed)), lowest = is_signed ? -highest - 1 : 0;
  constexpr Real past_highest = 2 * Real(highest / 2 + 1);
  if (x >= Real(lowest) && x < past_highest) return To(x);
  return x < 0 ? lowest : x > 0 ? highest : To(0);
}

template <class T>
LS_FN int first_set(T x) {
  return x == 0 ? 0 : ls::countr_zero(x) + 1;
}

/// An element. Memory from elsewhere may hold any byte but 0 for true, which C++ assumes to be 1.
template <class T>
LS_FN T load(const T& element) {
  return element;
}
LS_FN bool load(const bool& element) { return reinterpret_cast<const unsigned char&>(element) != 0; }

/// The same array, with a last stride that the compiler knows.
template <class T, int Rank>
LS_FN ls::mdspan<T, Rank> with_unit_stride(ls::mdspan<T, Rank> a) {
  ls::detail::per_axis<Rank> extents, strides;
  for (int axis = 0; axis < Rank; ++axis) {
    extents.at[axis] = a.extent(axis);
    strides.at[axis] = axis + 1 == Rank ? 1 : a.stride(axis);
  }
  return {a.data(), extents, strides};
}

template <class T>
LS_FN T atomic_inc(T& target, T limit) {
  return ls::detail::atomic_update(target, [limit](T old) { return old >= limit ? T(0) : T(old + 1); });
}
template <class T>
LS_FN T atomic_dec(T& target, T limit) {
  return ls::detail::atomic_update(target, [limit](T old) { return old == 0 || old > limit ? limit : T(old - 1); });
}

/// Towards the host and other GPUs too.
LS_FN void system_fence() {
#ifdef __CUDA_ARCH__
  __threadfence_system();
#else
  ls::memory_fence();
#endif
}

}  // namespace py
