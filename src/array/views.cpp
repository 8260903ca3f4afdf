#include <lockstep/array/views.hpp>

#include "array/checks.hpp"
#include "array/elementwise.hpp"
#include "array/recorder.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;

constexpr const char* indexing = "array::operator()";

/// Narrows an axis as Python does, and returns the position of its new first element.
std::int64_t narrow(ir::axis& axis, const slice& range) {
  if (range.step == 0) fail<value_error>(indexing, "the step of a slice cannot be 0");
  const bool forward = range.step > 0;
  const std::int64_t lowest = forward ? 0 : -1, highest = axis.extent + lowest;
  const auto position = [&](const slice::bound& bound, std::int64_t otherwise) {
    return !bound ? otherwise : std::clamp(*bound < 0 ? *bound + axis.extent : *bound, lowest, highest);
  };
  const std::int64_t first = position(range.start, forward ? lowest : highest),
                     distance = position(range.stop, forward ? highest : lowest) - first;
  axis.extent = distance == 0 || (distance > 0) != forward ? 0 : (distance - (forward ? 1 : -1)) / range.step + 1;
  if (axis.extent > 1) axis.stride *= range.step;
  return first;
}

array indexed(const array& whole, std::initializer_list<subscript> subscripts) {
  const recording lock;
  array_state& state = state_of(indexing, whole);
  const ir::layout& walk = *state.view.walk;
  const auto count = [&](subscript::kind of) {
    return static_cast<int>(std::ranges::count(subscripts, of, &subscript::of));
  };
  const int positions = count(subscript::kind::position), taken = positions + count(subscript::kind::range);
  if (taken > walk.rank())
    fail<index_error>(indexing, "{} subscripts are too many for an array of shape {}", taken, to_string(walk.shape));
  if (count(subscript::kind::rest) > 1) fail<index_error>(indexing, "there can be only one ls::ellipsis");
  if (walk.rank() - positions + count(subscript::kind::new_axis) > ir::max_rank)
    fail<index_error>(indexing, "an array has at most {} axes", ir::max_rank);

  ir::axis_list axes;
  std::int64_t offset = state.view.offset;
  int next = 0;
  const auto keep_until = [&](int stop) {
    for (; next < stop; ++next) axes.push_back({walk.shape[next], walk.strides[next]});
  };
  for (const subscript& each : subscripts) {
    if (each.of == subscript::kind::new_axis) {
      axes.push_back({1, 0});
    } else if (each.of == subscript::kind::rest) {
      keep_until(next + walk.rank() - taken);
    } else if (each.of == subscript::kind::range) {
      keep_until(next + 1);
      offset += narrow(axes[axes.size() - 1], each.range) * walk.strides[next - 1];
    } else {
      const std::int64_t extent = walk.shape[next];
      if (each.at < -extent || each.at >= extent)
        fail<index_error>(indexing, "index {} is outside axis {} of shape {}; indices count from 0, or back from -1",
                          each.at, next, to_string(walk.shape));
      offset += (each.at < 0 ? each.at + extent : each.at) * walk.strides[next++];
    }
  }
  keep_until(walk.rank());
  return make_view(state, {ir::intern(axes), offset});
}

/// Replaces an extent of -1.
shape inferred(const shape& extents, const array_state& from) {
  std::vector<std::int64_t> known(extents.begin(), extents.end());
  const auto open = std::ranges::find(known, -1);
  if (open == known.end()) return extents;
  *open = 1;
  if (std::ranges::count(known, -1) > 0)
    fail<value_error>("reshape", "only one extent of {} can be -1", to_string(extents));
  const std::int64_t others = checked_shape("reshape", known)->size;
  if (others == 0 || from.size() % others != 0)
    fail<value_error>("reshape", "the {} elements of shape {} do not divide into shape {}", from.size(),
                      to_string(from.shape()->shape), to_string(extents));
  *open = from.size() / others;
  return known;
}

}  // namespace

view::view(const array& whole, std::initializer_list<subscript> subscripts) : array(indexed(whole, subscripts)) {}

array reshape(array a, const shape& extents) {
  const recording lock;
  const array given = std::move(a);
  array_state& state = state_of("reshape", given);
  const ir::layout* const to = checked_shape("reshape", inferred(extents, state));
  if (to->size != state.size())
    fail<value_error>("reshape", "shape {} has {} elements but {} has {}; pass -1 for one axis to have it inferred",
                      to_string(state.shape()->shape), state.size(), to_string(extents), to->size);
  if (const ir::layout* const walk = ir::reshape(state.view.walk, to))
    return make_view(state, {walk, state.view.offset});
  return make_view(state_of("reshape", converted("reshape", state, state.type)), {to});
}

array ravel(array a) {
  const shape flat{a.size()};
  return reshape(std::move(a), flat);
}

array transpose(const array& a) {
  std::vector<int> order(a.ndim());
  for (int k = 0; k < a.ndim(); ++k) order[k] = a.ndim() - 1 - k;
  return transpose(a, order);
}

array transpose(const array& a, const std::vector<int>& order) {
  const recording lock;
  array_state& state = state_of("transpose", a);
  const ir::layout* const walk = state.view.walk;
  ir::axis_list axes;
  std::vector<bool> seen(walk->rank());
  for (const int given : order) {
    const int k = checked_axis("transpose", given, walk);
    if (!seen[k]) axes.push_back({walk->shape[k], walk->strides[k]});
    seen[k] = true;
  }
  if (axes.size() != walk->rank() || std::ssize(order) != walk->rank())
    fail<value_error>("transpose", "the order must name each of the {} axes once", walk->rank());
  return make_view(state, {ir::intern(axes), state.view.offset});
}

array broadcast_to(const array& a, const shape& extents) {
  const recording lock;
  array_state& state = state_of("broadcast_to", a);
  const ir::layout* const walk = ir::broadcast(state.view.walk, checked_shape("broadcast_to", extents));
  if (walk == nullptr)
    fail<value_error>("broadcast_to",
                      "shape {} does not broadcast to {}; from the last axis on, each extent must be equal or 1",
                      to_string(state.shape()->shape), to_string(extents));
  return make_view(state, {walk, state.view.offset}, false);
}

}  // namespace lockstep
