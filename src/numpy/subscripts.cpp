#include "numpy/subscripts.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/detail/basic_subscripts.hpp>

#include "trace/checks.hpp"
#include "trace/layout_cache.hpp"
#include "trace/recorder.hpp"
#include "trace/shortcut.hpp"

#include <algorithm>

namespace lockstep {
namespace arrays {
namespace {

using kind = subscript::kind;

/// Narrows an axis as Python does, and returns the position of its new first element.
std::int64_t narrow(ir::axis& axis, const slice& part) {
  if (part.step == 0) fail<value_error>(indexing, "the step of a slice cannot be 0");
  const bool forward = part.step > 0;
  const std::int64_t lowest = forward ? 0 : -1, highest = axis.extent + lowest;
  const auto place = [&](const slice::bound& bound, std::int64_t otherwise) {
    return !bound ? otherwise : std::clamp(*bound < 0 ? *bound + axis.extent : *bound, lowest, highest);
  };
  const std::int64_t first = place(part.start, forward ? lowest : highest),
                     distance = place(part.stop, forward ? highest : lowest) - first;
  if (distance == 0 || (distance > 0) != forward)
    axis.extent = 0;
  else
    axis.extent = part.step == 1 ? distance : (distance - (forward ? 1 : -1)) / part.step + 1;
  if (axis.extent > 1) axis.stride *= part.step;
  return first;
}

int axes_taken(const subscript& each) {
  if (each.of != kind::array) return each.of == kind::position || each.of == kind::range ? 1 : 0;
  const array_state& given = state_of(indexing, *each.indices);
  if (given.type != bool_ && !ir::is_integer(given.type))
    fail<index_error>(indexing, "an array of {} cannot be a subscript; convert it to integers with ls::astype",
                      to_string(given.type));
  return given.type == bool_ ? given.shape()->rank() : 1;
}

/// Checks the subscripts as a whole, and returns how many axes an ellipsis stands for.
int axes_left(const ir::layout& layout, std::span<const subscript> subscripts) {
  int taken = 0, rank = layout.rank(), ellipses = 0;
  for (const subscript& each : subscripts) {
    taken += axes_taken(each);
    if (each.of == kind::new_axis) ++rank;
    if (each.of == kind::position) --rank;
    if (each.of == kind::rest) ++ellipses;
  }
  if (taken > layout.rank())
    fail<index_error>(indexing, "{} subscripts are too many for an array of shape {}", taken, to_string(layout.shape));
  if (ellipses > 1) fail<index_error>(indexing, "there can be only one ls::ellipsis");
  check_rank<index_error>(indexing, rank);
  return layout.rank() - taken;
}

void require_mask_fits(const array& mask, const shape& extents, int first) {
  if (mask.dtype() != bool_) return;
  for (int k = 0; k < mask.ndim(); ++k)
    if (mask.shape(k) != extents[first + k] && mask.shape(k) != 0)
      fail<index_error>(indexing, "axis {} of shape {} has {} elements, but the mask has {}; they must be equal",
                        first + k, to_string(extents), extents[first + k], mask.shape(k));
}

/// How far an integer subscript leads along an axis, in elements of the storage.
std::int64_t offset_of(std::int64_t position, const ir::layout& layout, int axis) {
  const std::int64_t extent = layout.shape[axis];
  if (position < -extent || position >= extent) [[unlikely]] {
    fail<index_error>(indexing, "{}", out_of_range(position, axis, layout.shape));
  }
  return (position < 0 ? position + extent : position) * layout.strides[axis];
}

const ir::layout* without_first_axes(const ir::layout* layout, int count) {
  static constinit layout_cache<1, 1> cache;
  return cache.find({layout}, count, [&] {
    ir::axis_list axes;
    for (int k = count; k < layout->rank(); ++k) axes.push_back({layout->shape[k], layout->strides[k]});
    return std::array{ir::intern(axes)};
  })[0];
}

[[gnu::noinline]] ir::view view_by_any_subscripts(array_state& whole, std::span<const subscript> subscripts) {
  const subscripted found = apply_subscripts(whole, subscripts);
  if (!found.arrays.empty()) fail<index_error>(indexing, "an array as a subscript gives no view; use ls::get_item");
  return found.view;
}

/// Loops over rows and elements have integers alone, whose layout is cached.
ir::view view_by(array_state& whole, std::span<const subscript> subscripts) {
  const ir::layout& layout = *whole.view.layout;
  const auto count = static_cast<int>(subscripts.size());
  bool are_integers = count <= layout.rank();
  for (const subscript& each : subscripts) are_integers = are_integers && each.of == kind::position;
  if (!are_integers) return view_by_any_subscripts(whole, subscripts);
  std::int64_t offset = whole.view.offset;
  for (int axis = 0; axis < count; ++axis) offset += offset_of(subscripts[axis].at, layout, axis);
  return {without_first_axes(&layout, count), offset};
}

bool has_ellipsis(std::span<const subscript> subscripts) {
  return std::ranges::count(subscripts, kind::rest, &subscript::of) > 0;
}

array subscripted_view(const array& whole, std::span<const subscript> subscripts) {
  const recording lock;
  array_state& state = state_of(indexing, whole);
  return make_view(state, view_by(state, subscripts));
}

/// `get_item` may manage without the shape.
[[gnu::noinline]] detail::part_or_element part_of_lazy(const array& lazy, std::span<const subscript> subscripts) {
  array part = get_item(lazy, subscripts);
  const bool is_element = part.ndim() == 0 && !has_ellipsis(subscripts);
  return {is_element ? copy(std::move(part)) : std::move(part), is_element};
}

bool is_view_of(const operand& value, array_state& whole, const ir::view& part) {
  array_state* const given = array_in(value) != nullptr ? detail::access::state(*array_in(value)) : nullptr;
  return given != nullptr && detail::access::state(given->base) == &whole.storage() && given->type == whole.type &&
         given->view == part;
}

}  // namespace

std::string out_of_range(__int128_t index, int axis, const shape& extents) {
  return fmt::format("index {} is outside axis {} of shape {}; indices count from 0, or back from -1", index, axis,
                     to_string(extents));
}

subscripted apply_subscripts(array_state& whole, std::span<const subscript> subscripts) {
  const ir::layout& layout = *whole.view.layout;
  const int left = axes_left(layout, subscripts);
  subscripted result{{nullptr, whole.view.offset}, {}};
  ir::axis_list axes;
  int next = 0;
  const auto keep = [&](int count) {
    for (const int stop = next + count; next < stop; ++next) axes.push_back({layout.shape[next], layout.strides[next]});
  };
  const subscript* last_index = nullptr;
  for (const subscript& each : subscripts) {
    if (each.of == kind::position || each.of == kind::array) {
      result.adjacent = result.adjacent && (last_index == nullptr || last_index + 1 == &each);
      last_index = &each;
    }
    if (each.of == kind::new_axis) {
      axes.push_back({1, 0});
    } else if (each.of == kind::rest) {
      keep(left);
    } else if (each.of == kind::range) {
      keep(1);
      result.view.offset += narrow(axes[axes.size() - 1], each.range) * layout.strides[next - 1];
    } else if (each.of == kind::array) {
      require_mask_fits(*each.indices, layout.shape, next);
      result.arrays.push_back({each.indices, next, axes.size(), axes_taken(each)});
      keep(result.arrays.back().count);
    } else {
      result.view.offset += offset_of(each.at, layout, next++);
    }
  }
  keep(layout.rank() - next);
  result.view.layout = ir::intern(axes);
  return result;
}

}  // namespace arrays

view::view(const array& whole, std::initializer_list<subscript> subscripts)
    : array(arrays::subscripted_view(whole, subscripts)) {
  is_element_ = state_->view.layout->rank() == 0 && !arrays::has_ellipsis(subscripts);
}

[[gnu::hot]] detail::part_or_element detail::get_part(const array& a, std::span<const subscript> subscripts) {
  using namespace arrays;
  const recording lock;
  array_state& state = sizeless_state_of(indexing, a);
  if (state.is_lazy) [[unlikely]] {
    return part_of_lazy(a, subscripts);
  }
  const ir::view part = view_by(state, subscripts);
  if (part.layout->rank() > 0 || has_ellipsis(subscripts)) return {make_view(state, part), false};
  array element = try_read(state, part);
  return {access::state(element) != nullptr ? std::move(element) : copy(make_view(state, part)), true};
}

[[gnu::hot]] void detail::set_part(const array& a, std::span<const subscript> subscripts, const operand& value) {
  using namespace arrays;
  const recording lock;
  array_state& state = sizeless_state_of(indexing, a);
  if (state.writable && !state.is_lazy) {
    const ir::view part = view_by(state, subscripts);
    if (is_view_of(value, state, part) || try_write(state, part, value)) return;
  }
  set_item(a, subscripts, value);
}

}  // namespace lockstep
