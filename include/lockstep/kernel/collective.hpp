// Reductions and scans over the threads of a warp or a block.
//
// Their order is fixed, so the bits depend on neither the device nor, for a block, the warp size. A reduction is the
// binary tree over aligned power-of-two ranges of threads, counted with x fastest, which is how arrays are summed. A
// scan is Sklansky's. `combine(left, right)` must be associative and free of side effects, and need not commute.
//
// Every thread of the warp or block must make the same call. A block may have any size.
#pragma once

#include <lockstep/kernel/algorithm.hpp>
#include <lockstep/kernel/bit.hpp>
#include <lockstep/kernel/block.hpp>
#include <lockstep/kernel/grid.hpp>
#include <lockstep/kernel/warp.hpp>
#include <lockstep/math.hpp>

namespace lockstep {

/// Integers wrap.
struct add_op {
  template <class T>
  LS_FN constexpr T operator()(T left, T right) const {
    if constexpr (detail::integer<T>) {
      return static_cast<T>(detail::zero_extend(left) + detail::zero_extend(right));
    } else {
      return left + right;
    }
  }
};

struct min_op {
  template <class T>
  LS_FN T operator()(T left, T right) const {
    return lockstep::minimum(left, right);
  }
};

struct max_op {
  template <class T>
  LS_FN T operator()(T left, T right) const {
    return lockstep::maximum(left, right);
  }
};

namespace detail {

struct warp_place {
  int lane;
  int lanes;  ///< fewer than the warp size in the last warp of some blocks
  int warp;
  int warps;
};

LS_FN warp_place locate_in_block() {
  const auto narrow = [](index_t x) { return static_cast<unsigned>(x); };
  const dim3 at = thread_idx(), size = block_dim();
  const unsigned thread = (narrow(at.z) * narrow(size.y) + narrow(at.y)) * narrow(size.x) + narrow(at.x);
  const unsigned threads = narrow(size.x) * narrow(size.y) * narrow(size.z);
  const unsigned width = narrow(warp_size());
  const unsigned lane = thread % width;
  return {static_cast<int>(lane), static_cast<int>(lockstep::min(width, threads - (thread - lane))),
          static_cast<int>(thread / width), static_cast<int>((threads + width - 1) / width)};
}

/// Room in shared memory for a value from each warp, whatever constructors T has.
template <class T>
struct warp_slots {
  static constexpr int most_warps = 32;
  alignas(T) unsigned char bytes[most_warps * sizeof(T)];

  LS_FN T& operator[](int warp) { return reinterpret_cast<T*>(bytes)[warp]; }
};

/// Gives lane 0 the reduction of the first `count` lanes.
template <class T, class Combine>
LS_FN T reduce_lanes(T value, int lane, int count, Combine combine, call_site site) {
  if (count == warp_size()) {
    // What the highest lanes make of their own values never reaches lane 0.
    for (int distance = 1; distance < warp_size(); distance *= 2)
      value = combine(value, shuffle_down(value, distance, site));
    return value;
  }
  for (int distance = 1; distance < count; distance *= 2) {
    const T right = shuffle_down(value, distance, site);
    if (lane + distance < count) value = combine(value, right);
  }
  return value;
}

template <class T, class Combine>
LS_FN T scan_lanes(T value, int lane, Combine combine, call_site site) {
  for (int half = 1; half < warp_size(); half *= 2) {
    const bool upper = (lane & half) != 0;
    const T left = lockstep::shuffle(value, upper ? (lane & -half) - 1 : lane, site);
    if (upper) value = combine(left, value);
  }
  return value;
}

/// Takes each warp's scan, and gives the nodes of the tree above the warps. Slot w - 1 reduces the warps from
/// `w & (w - 1)` to w - 1, as in Fenwick's tree.
template <class T, class Combine>
LS_FN warp_slots<T>& build_warp_tree(T scanned, warp_place me, Combine combine, call_site site) {
  // Two arrays, so that the next call may write the first while slow threads still read the second.
  LS_SHARED warp_slots<T> totals;
  LS_SHARED warp_slots<T> nodes;
  if (me.lane == me.lanes - 1) totals[me.warp] = scanned;
  barrier(site);
  if (me.warp == 0) {
    T node = totals[lockstep::min(me.lane, me.warps - 1)];
    for (int half = 1; half < me.warps; half *= 2) {
      const T left = shuffle_up(node, half, site);
      if (me.lane < me.warps && ((me.lane + 1) & (2 * half - 1)) == 0) node = combine(left, node);
    }
    if (me.lane < me.warps) nodes[me.lane] = node;
  }
  barrier(site);
  return nodes;
}

/// Puts the first `warps` warps before the value, nearest node first.
template <class T, class Combine>
LS_FN T prepend_warps(T value, int warps, warp_slots<T>& nodes, Combine combine) {
  for (; warps > 0; warps &= warps - 1) value = combine(nodes[warps - 1], value);
  return value;
}

}  // namespace detail

/// Every lane gets the result.
template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T warp_reduce(T value, Combine combine = {}, detail::call_site site = detail::call_site::here()) {
  const detail::warp_place me = detail::locate_in_block();
  return lockstep::shuffle(detail::reduce_lanes(value, me.lane, me.lanes, combine, site), 0, site);
}

/// Each lane gets the reduction of the lanes up to and including itself.
template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T warp_inclusive_scan(T value, Combine combine = {},
                                          detail::call_site site = detail::call_site::here()) {
  return detail::scan_lanes(value, lane_id(), combine, site);
}

/// Each lane gets the inclusive scan of the lane before it, and the first gets `identity`.
template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T warp_exclusive_scan(T value, detail::exactly<T> identity, Combine combine = {},
                                          detail::call_site site = detail::call_site::here()) {
  const T before = shuffle_up(warp_inclusive_scan(value, combine, site), 1, site);
  return lane_id() == 0 ? identity : before;
}

/// Every thread gets the result. The block's operations bring their own shared memory, and each is also a barrier.
template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T block_reduce(T value, Combine combine = {}, detail::call_site site = detail::call_site::here()) {
  LS_SHARED detail::warp_slots<T> totals;
  LS_SHARED detail::warp_slots<T> result;
  const detail::warp_place me = detail::locate_in_block();
  value = detail::reduce_lanes(value, me.lane, me.lanes, combine, site);
  if (me.lane == 0) totals[me.warp] = value;
  barrier(site);
  if (me.warp == 0) {
    value = detail::reduce_lanes(totals[lockstep::min(me.lane, me.warps - 1)], me.lane, me.warps, combine, site);
    if (me.lane == 0) result[0] = value;
  }
  barrier(site);
  return result[0];
}

template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T block_inclusive_scan(T value, Combine combine = {},
                                           detail::call_site site = detail::call_site::here()) {
  const detail::warp_place me = detail::locate_in_block();
  value = detail::scan_lanes(value, me.lane, combine, site);
  return detail::prepend_warps(value, me.warp, detail::build_warp_tree(value, me, combine, site), combine);
}

template <class T, class Combine = add_op>
[[nodiscard]] LS_FN T block_exclusive_scan(T value, detail::exactly<T> identity, Combine combine = {},
                                           detail::call_site site = detail::call_site::here()) {
  const detail::warp_place me = detail::locate_in_block();
  value = detail::scan_lanes(value, me.lane, combine, site);
  const T before = shuffle_up(value, 1, site);
  detail::warp_slots<T>& nodes = detail::build_warp_tree(value, me, combine, site);
  if (me.lane != 0) return detail::prepend_warps(before, me.warp, nodes, combine);
  return me.warp == 0 ? identity : detail::prepend_warps(nodes[me.warp - 1], me.warp & (me.warp - 1), nodes, combine);
}

}  // namespace lockstep
