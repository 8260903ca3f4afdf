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
// Warp operations among the lanes of a mask. A warp has 32 lanes here, so a CPU's warp of 64 is two.

using ls::detail::call_site;
using ls::detail::shuffle_kind;

#ifndef __CUDA_ARCH__
inline unsigned of_own_warp(ls::lane_mask lanes) { return unsigned(lanes >> (ls::lane_id() & 32)); }

/// In code that is loaded at run time, each use of a thread-local is a call. The compiler makes this one only once.
[[gnu::const, gnu::noinline]] inline ls::detail::cpu_thread& own_thread() { return ls::detail::this_thread; }

/// As `thread_number`.
inline int own_number() {
  const ls::detail::cpu_thread& self = own_thread();
  const auto* const size = self.block->block_dim;
  return (int(self.idx[2]) * int(size[1]) + int(self.idx[1])) * int(size[0]) + int(self.idx[0]);
}

/// A CPU gathers every lane of the warp that has not returned, so it cannot leave some out.
inline const ls::detail::warp_exchange& exchange(unsigned mask, uint64_t value, call_site site) {
  ls::detail::cpu_thread& self = own_thread();
  const ls::detail::thread_place place = self.idx;
  const ls::detail::warp_exchange& gathered = self.block->exchange(*self.block, own_number(), value, site);
  self.idx = place;
  self.waited = true;
  if (mask != ~0U && (of_own_warp(gathered.present) & ~mask) != 0)
    ls::detail::send_failure(site, "on a CPU, the mask {:#x} must name every lane that has not returned", mask);
  return gathered;
}

template <class T>
uint64_t as_word(T value) {
  uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  return word;
}
#endif

/// Each `width` lanes are a warp of their own.
template <shuffle_kind Kind, ls::detail::arithmetic T>
LS_FN T shuffle(unsigned mask, T value, int operand, int width = 32, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  if (Kind == shuffle_kind::from_lane) return T(__shfl_sync(mask, +value, operand, width));
  if (Kind == shuffle_kind::up) return T(__shfl_up_sync(mask, +value, operand, width));
  if (Kind == shuffle_kind::down) return T(__shfl_down_sync(mask, +value, operand, width));
  return T(__shfl_xor_sync(mask, +value, operand, width));
#else
  const int lane = own_number() & (int(own_thread().block->warp_size) - 1), first = lane & -width, step = operand & 31;
  const int source = Kind == shuffle_kind::from_lane ? first + (step & (width - 1))
                     : Kind == shuffle_kind::up      ? lane - step
                     : Kind == shuffle_kind::down    ? lane + step
                                                     : lane ^ step;
  const ls::detail::warp_exchange& gathered = exchange(mask, as_word(value), site);
  const bool inside = source < first + width && (source >= first || Kind == shuffle_kind::butterfly);
  if (inside && (gathered.present >> source & 1) != 0) __builtin_memcpy(&value, &gathered.values[source], sizeof value);
  return value;
#endif
}

LS_FN unsigned ballot(unsigned mask, bool vote, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  return __ballot_sync(mask, vote);
#else
  return of_own_warp(exchange(mask, vote, site).nonzero);
#endif
}

LS_FN bool any_lane(unsigned mask, bool vote, call_site site = call_site::here()) {
  return ballot(mask, vote, site) != 0;
}
LS_FN bool all_lanes(unsigned mask, bool vote, call_site site = call_site::here()) {
  return !any_lane(mask, !vote, site);
}

LS_FN bool lanes_agree(unsigned mask, bool vote, call_site site = call_site::here()) {
  const bool all = all_lanes(mask, vote, site), any = any_lane(mask, vote, site);
  return all || !any;
}

/// The lanes whose value has the same bits as this one's.
template <ls::detail::arithmetic T>
LS_FN unsigned matching_lanes(unsigned mask, T value, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  return __match_any_sync(mask, +value);
#else
  const ls::detail::warp_exchange& gathered = exchange(mask, as_word(value), site);
  ls::lane_mask same = 0;
  for (int lane = 0; lane < ls::warp_size(); ++lane)
    same |= ls::lane_mask{gathered.values[lane] == as_word(value)} << lane;
  return of_own_warp(same & gathered.present);
#endif
}

LS_FN unsigned active_lanes(call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  return __activemask();
#else
  return matching_lanes(~0U, site.line, site);  // those of another branch are gathered too
#endif
}

LS_FN void sync_lanes(unsigned mask = ~0U, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  __syncwarp(mask);
#else
  exchange(mask, 0, {site.file, -site.line});  // as in ls::warp_barrier
#endif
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
