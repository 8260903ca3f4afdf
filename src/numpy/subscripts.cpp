#include "numpy/subscripts.hpp"

#include "trace/checks.hpp"
#include "trace/recorder.hpp"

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

array subscripted_view(const array& whole, std::span<const subscript> subscripts) {
  const recording lock;
  array_state& state = state_of(indexing, whole);
  const subscripted found = apply_subscripts(state, subscripts);
  if (!found.arrays.empty()) fail<index_error>(indexing, "an array as a subscript gives no view; use ls::get_item");
  return make_view(state, found.view);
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
      const std::int64_t extent = layout.shape[next];
      if (each.at < -extent || each.at >= extent)
        fail<index_error>(indexing, "{}", out_of_range(each.at, next, layout.shape));
      result.view.offset += (each.at < 0 ? each.at + extent : each.at) * layout.strides[next++];
    }
  }
  keep(layout.rank() - next);
  result.view.layout = ir::intern(axes);
  return result;
}

}  // namespace arrays

view::view(const array& whole, std::initializer_list<subscript> subscripts)
    : array(arrays::subscripted_view(whole, subscripts)) {
  is_element_ = ndim() == 0 && std::ranges::count(subscripts, subscript::kind::rest, &subscript::of) == 0;
}

}  // namespace lockstep
