// Views with strides of the caller's choice, and questions about where elements lie.
#include "numpy/shapes/tools.hpp"
#include "trace/primitives.hpp"
#include "trace/recorder.hpp"
#include "trace/stored_type.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace lockstep {
namespace {

using namespace arrays;

/// The axes of both that move, forward and widest first. Those with one stride are joined.
std::vector<ir::axis> moving_axes(const ir::layout* a, const ir::layout* b) {
  std::map<std::int64_t, std::int64_t, std::greater<>> steps_by_stride;
  for (const ir::layout* const layout : {a, b})
    for (const ir::axis each : layout->axes())
      if (each.stride != 0) steps_by_stride[std::abs(each.stride)] += each.extent - 1;
  std::vector<ir::axis> found;
  for (const auto& [stride, steps] : steps_by_stride) found.push_back({steps + 1, stride});
  return found;
}

/// Whether some steps along each axis add up to `distance`.
bool adds_up(std::span<const ir::axis> axes, std::int64_t distance) {
  if (axes.empty()) return distance == 0;
  const ir::axis widest = axes[0];
  std::int64_t rest = 0, divisor = widest.stride;
  for (const ir::axis each : axes.subspan(1)) {
    rest += (each.extent - 1) * each.stride;
    divisor = std::gcd(divisor, each.stride);
  }
  if (distance % divisor != 0) return false;
  for (std::int64_t steps = std::min(widest.extent - 1, distance / widest.stride);
       steps >= 0 && distance - steps * widest.stride <= rest; --steps)
    if (adds_up(axes.subspan(1), distance - steps * widest.stride)) return true;
  return false;
}

/// The bytes that an array's elements take up.
struct footprint {
  /// What the positions count from: a storage, or for memory that is shared with other libraries, an address space.
  const void* origin;
  std::int64_t first, last;
  const ir::layout* steps;
};

/// For an array with elements. It needs the recorder's lock.
footprint footprint_of(const char* call, const array& a) {
  array_state& state = state_of(call, a);
  const auto bytes = static_cast<std::int64_t>(itemsize(state.type));
  ir::axis_list axes;
  for (const ir::axis each : state.view.layout->axes()) axes.push_back({each.extent, each.stride * bytes});
  const void* origin = &state.storage();
  std::int64_t start = state.view.offset * bytes;
  if (const auto& home = state.storage().home) {
    origin = a.device().is_accelerator() ? state.device : nullptr;
    start += reinterpret_cast<std::intptr_t>(home->data());
  }
  const ir::layout* const steps = ir::intern(axes);
  return {origin, start + steps->low, start + steps->high + bytes - 1, steps};
}

}  // namespace

std::vector<std::int64_t> strides_of(const array& a) { return state_of("strides_of", a).view.layout->strides; }

array as_strided(const array& a, const shape& extents, const std::vector<std::int64_t>& strides) {
  constexpr const char* call = "as_strided";
  const recording lock;
  array_state& state = state_of(call, a);
  const ir::layout* const dense = checked_shape(call, extents);
  if (strides.size() != extents.size())
    fail<value_error>(call, "shape {} needs {} strides, not {}", to_string(extents), extents.size(), strides.size());
  ir::axis_list axes = dense->axes();
  __int128_t low = state.view.offset, high = low;
  for (int k = 0; k < axes.size(); ++k) {
    axes[k].stride = strides[k];
    (strides[k] < 0 ? low : high) += __int128_t{strides[k]} * (axes[k].extent - 1);
  }
  const std::int64_t stored = state.size() > 0 ? stored_size(state) : 0;
  if (dense->size > 0 && (low < 0 || high >= stored))
    fail<value_error>(call, "shape {} with strides of {} elements leaves the {} elements that the array is part of",
                      to_string(extents), to_string(shape{strides}), stored);
  const ir::layout* const made = ir::intern(axes);
  if (std::ranges::any_of(made->strides, [&](std::int64_t each) { return each % elements_per_stored(state) != 0; }))
    fail<value_error>(call,
                      "strides of {} elements would mix the real and imaginary parts of a complex array; use even "
                      "strides, or a copy of the part",
                      to_string(shape{strides}));
  return make_view(state, {made, state.view.offset}, is_one_to_one(made));
}

array sliding_window_view(const array& a, const shape& window, const axes& along) {
  constexpr const char* call = "sliding_window_view";
  std::vector<std::int64_t> extents = extents_of(a), strides = strides_of(a), every(a.ndim());
  std::iota(every.begin(), every.end(), 0);
  const shape slid = detail::access::state(along).value_or(every);
  if (slid.size() != window.size())
    fail<value_error>(call, "a window of shape {} cannot slide along {} axes; name an axis for each of its extents",
                      to_string(window), slid.size());
  for (std::size_t k = 0; k < window.size(); ++k) {
    const int axis = axis_of(call, a, slid[k]);
    if (window[k] < 0 || window[k] > extents[axis])
      fail<value_error>(call, "a window of shape {} does not fit in shape {}", to_string(window), to_string(a.shape()));
    extents[axis] -= window[k] - 1;
    extents.push_back(window[k]);
    strides.push_back(strides[axis]);
  }
  return read_only(as_strided(a, extents, strides));
}

bool is_contiguous(const array& a, storage_order order) {
  const ir::layout* const layout = state_of("is_contiguous", a).view.layout;
  if (order == storage_order::c) return layout->is_dense();
  if (order == storage_order::keep) return layout->packed != nullptr;
  std::int64_t expected = 1;
  for (const ir::axis each : layout->axes()) {
    if (each.extent > 1 && each.stride != expected) return layout->size == 0;
    expected *= each.extent;
  }
  return true;
}

array ascontiguousarray(array a) { return atleast_1d(dense(std::move(a))); }

array asfortranarray(const array& a) {
  const array given = atleast_1d(a);
  return is_contiguous(given, storage_order::fortran) ? given : copy(given, storage_order::fortran);
}

bool may_share_memory(const array& a, const array& b) {
  constexpr const char* call = "may_share_memory";
  const recording lock;
  if (state_of(call, a).size() == 0 || state_of(call, b).size() == 0) return false;
  const footprint x = footprint_of(call, a), y = footprint_of(call, b);
  return x.origin == y.origin && x.first <= y.last && y.first <= x.last;
}

bool shares_memory(const array& a, const array& b) {
  const recording lock;
  if (!may_share_memory(a, b)) return false;
  // Steps up from the first byte of one must meet steps down from the last of the other.
  const footprint x = footprint_of("shares_memory", a), y = footprint_of("shares_memory", b);
  const std::vector<ir::axis> axes = moving_axes(x.steps, y.steps);
  // The steps within the two elements are tried apart, so that `adds_up` keeps the strides' common divisor.
  const auto within = static_cast<std::int64_t>(itemsize(a.dtype()) + itemsize(b.dtype()) - 1);
  for (std::int64_t bytes = 0; bytes < within && bytes <= y.last - x.first; ++bytes)
    if (adds_up(axes, y.last - x.first - bytes)) return true;
  return false;
}

}  // namespace lockstep
