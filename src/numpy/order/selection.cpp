// The part of <lockstep/array/searching.hpp> that selects by a mask or by counts.
#include <lockstep/array/scans.hpp>
#include <lockstep/array/searching.hpp>

#include "numpy/alignment.hpp"
#include "numpy/array_identity.hpp"
#include "numpy/order/scatter.hpp"
#include "numpy/order/sorting.hpp"
#include "numpy/order/support.hpp"
#include "routines/select/select.hpp"

#include <utility>

namespace lockstep {
namespace {

using namespace arrays;

/// A mask that is not empty, in the form that the routine `select` takes.
class packed_mask {
public:
  packed_mask(const char* call, array mask) : call_(call), length_(mask.size()) {
    const std::int64_t tiles = routines::groups_of(routines::mask_tile, length_);
    parts_ = run_routine(call, {ir::routine_kind::pack_mask{}}, {as_type(std::move(mask), bool_)},
                         {{uint32, 32 * tiles}, {int64, tiles}});
    parts_[1] = cumsum(std::move(parts_[1]));
  }

  /// Waits for the device.
  [[nodiscard]] std::int64_t count() const { return parts_[1][-1].item<std::int64_t>(); }

  /// The first `count` selected elements of `values`, or without them their positions.
  [[nodiscard]] array select(std::int64_t count, std::optional<array> values = {}) && {
    const dtype type = values ? values->dtype() : int64;
    if (count == 0) return empty(0, type, parts_[0].device());
    if (values) parts_.push_back(starts_aligned(*values, type) ? *std::move(values) : copy(*std::move(values)));
    return run_routine(call_, {ir::routine_kind::select{length_}}, std::move(parts_), {{type, count}})[0];
  }

private:
  const char* call_;
  std::int64_t length_;
  std::vector<array> parts_;  ///< the bits, and the running sums of the tiles' counts
};

/// The elements of `values`, or without them the positions, where the mask is not zero.
array select(const char* call, array mask, std::optional<array> values = {}) {
  if (mask.size() == 0) return empty(0, values ? values->dtype() : int64, mask.device());
  remembered_count remembered{mask};
  packed_mask packed{call, mask};
  remembered.ignore_if_written(std::exchange(mask, {}));
  std::optional<std::int64_t> count = remembered.find();
  if (!count) {
    count = packed.count();
    remembered.keep(*count);
  }
  return std::move(packed).select(*count, std::move(values));
}

/// The positions that a condition selects among `length`.
array positions_within(const char* call, array condition, std::int64_t length) {
  const bool is_longer = condition.size() > length;
  array positions = select(call, std::move(condition));
  if (is_longer && positions.size() > 0)
    if (const auto last = positions[-1].item<std::int64_t>(); last >= length)
      fail<index_error>(call, "the condition selects element {} of only {}", last, length);
  return positions;
}

}  // namespace

array arrays::first_nonzero(const char* call, array mask, std::int64_t count) {
  return packed_mask{call, std::move(mask)}.select(count);
}

array flatnonzero(array a) { return select("flatnonzero", std::move(a)); }

std::vector<array> nonzero(array a) {
  const shape extents = a.shape();
  if (extents.empty()) fail<value_error>("nonzero", "a single number has no indices; give it an axis with ls::ravel");
  std::vector<array> indices(extents.size());
  indices[0] = select("nonzero", std::move(a));
  for (std::size_t axis = extents.size() - 1; axis > 0; --axis) {
    array rest = floor_divide(indices[0], extents[axis]);
    indices[axis] = indices[0] - rest * extents[axis];
    indices[0] = std::move(rest);
  }
  return indices;
}

array argwhere(array a) {
  if (a.ndim() == 0) return empty({flatnonzero(a).size(), 0}, int64, a.device());
  const std::vector<array> indices = nonzero(std::move(a));
  array rows = empty({indices[0].size(), indices.size()}, int64, indices[0].device());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) rows(all, axis) = indices[axis];
  return rows;
}

array count_nonzero(array a, const axes& over, bool keep) { return sum(as_type(std::move(a), bool_), over, keep); }

array extract(array condition, array a) {
  constexpr const char* call = "extract";
  require_same_device(call, *state_of(call, condition).device, *state_of(call, a).device);
  if (condition.size() == a.size()) return select(call, std::move(condition), std::move(a));
  const array positions = positions_within(call, std::move(condition), a.size());
  return pick(call, ravel(std::move(a)), positions);
}

array compress(array condition, array a, std::optional<int> axis) {
  constexpr const char* call = "compress";
  require_vector(call, "the condition", condition);
  if (!axis) return extract(std::move(condition), std::move(a));
  const int along = axis_of(call, a, *axis);
  return slices_at(call, a, along, positions_within(call, std::move(condition), a.shape(along)));
}

void place(const array& a, const array& mask, const array& values) {
  constexpr const char* call = "place";
  if (mask.size() != a.size())
    fail<value_error>(call, "the mask has {} elements, but the array has {}", mask.size(), a.size());
  const array chosen = reshape(as_type(mask, bool_), a.shape());
  if (values.size() == 0) {
    if (any(chosen)) fail<value_error>(call, "the mask selects elements, but there are no values for them");
    return;
  }
  const array turns = reshape((cumsum(chosen) - 1) % values.size(), a.shape());
  a(ellipsis) = where(chosen, pick(call, ravel(as_type(values, a.dtype())), turns), a);
}

array repeat(const array& a, const array& counts, std::optional<int> axis) {
  constexpr const char* call = "repeat";
  const array source = axis && a.ndim() > 0 ? a : ravel(a);
  const int along = axis_of(call, source, axis.value_or(0));
  const std::int64_t length = source.shape(along);
  if (ir::is_inexact(counts.dtype())) fail<type_error>(call, "counts are integers, not {}", to_string(counts.dtype()));
  if (counts.ndim() > 1 || (counts.size() != 1 && counts.size() != length))
    fail<value_error>(call, "an axis of {} elements needs as many counts, or one, but their shape is {}", length,
                      to_string(counts.shape()));
  if (length == 0) return copy(source);
  const array ends = cumsum(broadcast_to(counts, length), 0, int64);
  // A sum that overflows may come round to a small one, but is negative on the way.
  const array total = where((min(counts) < 0) | (min(ends) < 0), -1, ends[-1]);
  const auto count = total.item<std::int64_t>();
  if (count < 0) fail<value_error>(call, "a count is negative, or their sum overflows");
  return slices_at(call, source, along, run_numbers(call, ends, count));
}

array trim_zeros(const array& a, trimmed ends, const axes& over) {
  array rest = a;
  for (const int axis : axes_among("trim_zeros", a.ndim(), over)) {
    std::vector<int> others;
    for (int k = 0; k < a.ndim(); ++k)
      if (k != axis) others.push_back(k);
    const array kept = flatnonzero(any(a, others));
    slice range{0, 0};
    if (kept.size() > 0)
      range = {ends == trimmed::back ? 0 : kept[0].item<std::int64_t>(),
               ends == trimmed::front ? a.shape(axis) : kept[-1].item<std::int64_t>() + 1};
    rest = slice_along_axis(rest, range, axis);
  }
  return rest;
}

}  // namespace lockstep
