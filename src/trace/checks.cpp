#include "trace/checks.hpp"

#include <algorithm>

namespace lockstep::arrays {

void require_rank(const char* call, const array& a, int least) {
  if (state_of(call, a).view.layout->rank() < least)
    fail<value_error>(call, "it needs an array of at least {} {}, not one of shape {}", least,
                      least == 1 ? "axis" : "axes", to_string(a.shape()));
}

int checked_axis(const char* call, std::int64_t axis, const ir::layout* of) {
  if (axis < -of->rank() || axis >= of->rank())
    fail<index_error>(call, "there is no axis {} in an array of shape {}; axes count from 0, or back from -1", axis,
                      to_string(of->shape));
  return static_cast<int>(axis < 0 ? axis + of->rank() : axis);
}

const ir::layout* checked_shape(const char* call, const shape& extents) {
  check_rank<value_error>(call, std::ssize(extents));
  std::int64_t size = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0)
      fail<value_error>(call, "shape {} has a negative extent; each must be 0 or more", to_string(extents));
    if (!ir::grow_size(size, extent))
      fail<value_error>(call,
                        "shape {} is impossible: an array has at most 2^{} elements; check the extents for an overflow",
                        to_string(extents), ir::max_size_bits);
  }
  return ir::dense_layout(extents);
}

const ir::layout* common_shape(const char* call, const ir::layout* a, const ir::layout* b) {
  if (const ir::layout* const both = ir::broadcast_shapes(a, b)) return both;
  for (int back = 1; back <= std::min(a->rank(), b->rank()); ++back) {
    const std::int64_t x = a->shape[a->rank() - back], y = b->shape[b->rank() - back];
    if (x != y && x != 1 && y != 1)
      fail<value_error>(call,
                        "shapes {} and {} do not broadcast: axis -{} has {} and {} elements; make them equal or one of "
                        "them 1, with ls::reshape or ls::newaxis",
                        to_string(a->shape), to_string(b->shape), back, x, y);
  }
  fail<value_error>(call, "shapes {} and {} broadcast to more than 2^{} elements; work on slices of them",
                    to_string(a->shape), to_string(b->shape), ir::max_size_bits);
}

void require_same_device(const char* call, const runtime::device& a, const runtime::device& b) {
  if (&a != &b)
    fail<value_error>(call, "one array is on {} and another on {}; move one with ls::to_device", a.id(), b.id());
}

}  // namespace lockstep::arrays
