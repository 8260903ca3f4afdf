// Warp operations among the lanes of a mask, and votes of a block. It follows common.hpp.
//
// A warp has 32 lanes here, so a CPU's warp of 64 is two.
namespace py {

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

inline ls::detail::running_block& own_block() { return static_cast<ls::detail::running_block&>(*own_thread().block); }

/// Other threads use this host thread meanwhile, so it takes its place back afterwards.
template <class Wait>
decltype(auto) after_waiting(Wait wait) {
  ls::detail::cpu_thread& self = own_thread();
  const ls::detail::thread_place place = self.idx;
  decltype(auto) result = wait(own_block(), own_number());
  self.idx = place;
  self.waited = true;
  return result;
}

inline const ls::detail::warp_exchange& exchange(unsigned mask, uint64_t value, call_site site) {
  return after_waiting([&](ls::detail::running_block& block, int thread) -> auto& {
    if (mask != ~0U && (mask >> thread % 32 & 1) == 0) {
      ls::detail::send_failure({site.file, ls::abs(site.line)},
                               "the mask {:#x} must name the calling lane, which is {}", mask, thread % 32);
    }
    const int first_lane = thread & (int(block.warp_size) - 32);  // 32 in the second half of a warp of 64
    return block.exchange_among(block, thread, value, ls::lane_mask{mask} << first_lane, site);
  });
}

/// A thread is in this call or loop while it lives. `_divergence.py` puts them into text that asks for active lanes.
struct scope : ls::detail::program_point {
  constexpr explicit scope(int at) : program_point{nullptr, at, 0} {
    if (__builtin_is_constant_evaluated()) return;
    outer = innermost();
    innermost() = this;
  }
  scope(const scope&) = delete;
  constexpr ~scope() {
    if (!__builtin_is_constant_evaluated()) innermost() = outer;
  }

  static const program_point*& innermost() { return own_block().innermost_point[own_number()]; }
};

struct loop_body {
  scope& loop;
  constexpr ~loop_body() { ++loop.iteration; }
};

inline unsigned active_lanes(int position) {
  const scope here{position};
  return of_own_warp(after_waiting(
      [&](ls::detail::running_block& block, int thread) { return block.active_lanes(block, thread, here); }));
}

/// Gives the value once all active lanes have computed theirs.
template <class T>
T in_step(T value, int position) {
  active_lanes(position);
  return value;
}

#define __activemask() py::active_lanes(__COUNTER__)
#define LOCKSTEP_CALL \
  py::scope { __COUNTER__ }
#define LOCKSTEP_LOOP                                \
  if (py::scope lockstep_loop{__COUNTER__}; false) { \
  } else
#define LOCKSTEP_LOOP_BODY                                 \
  if (py::loop_body lockstep_body{lockstep_loop}; false) { \
  } else
#define LOCKSTEP_IN_STEP(...) py::in_step((__VA_ARGS__), __COUNTER__)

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

LS_FN void sync_lanes(unsigned mask = ~0U, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  __syncwarp(mask);
#else
  exchange(mask, 0, {site.file, -site.line});  // as in ls::warp_barrier
#endif
}

/// The number of true votes among the block's threads that have not returned. It is also a barrier.
LS_FN int block_count(bool vote, call_site site = call_site::here()) {
#ifdef __CUDA_ARCH__
  return __syncthreads_count(vote);
#else
  LS_SHARED int block_votes;
  ls::barrier(site);  // all have read the last count
  ls::atomic_store(block_votes, 0);
  ls::barrier(site);
  ls::atomic_add(block_votes, vote);
  ls::barrier(site);
  return block_votes;
#endif
}

}  // namespace py
