#include "numpy/listed_slices.hpp"

#include "numpy/elementwise.hpp"
#include "numpy/known_indices.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/recorder.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::arrays {
namespace {

/// Smaller slices are better gathered together than copied one by one.
constexpr std::int64_t smallest_slice = 33;

/// The result lacks that axis.
array slice_at(const array& a, int axis, std::int64_t index) {
  std::vector<subscript> subscripts(axis, all);
  subscripts.emplace_back(index);
  return get_item(a, subscripts);
}

}  // namespace

array listed_slices::read() const {
  array result = empty(with_extent(whole, axis, std::ssize(indices)), whole.dtype(), whole.device());
  for (std::int64_t k = 0; const std::int64_t index : indices)
    slice_at(result, axis, k++)(ellipsis) = slice_at(whole, axis, index);
  return result;
}

void listed_slices::write(const char* call, const operand& value) const {
  array_state& target = state_of(call, whole);
  const shape extents = with_extent(whole, axis, std::ssize(indices));
  array values = elements_for(call, value, target, ir::dense_layout(extents));
  write_atomically(*target.device, [&] {
    array_state& source = state_of(call, values).storage();
    const bool may_overlap = &source == &target.storage() || source.home != nullptr;
    values = broadcast_to(may_overlap ? copy(values) : values, extents);
    for (std::int64_t k = 0; const std::int64_t index : indices)
      slice_at(whole, axis, index)(ellipsis) = slice_at(values, axis, k++);
  });
}

std::pair<array, int> in_order_of_result(array_state& state, const subscripted& found) {
  const array_subscript& only = found.arrays[0];
  if (found.adjacent) return {make_view(state, found.view), only.position};
  std::vector<int> order(found.view.layout->rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + only.position, order.begin() + only.position + only.count);
  return {make_view(state, {ir::permute(found.view.layout, order), found.view.offset}), 0};
}

std::optional<std::vector<std::int64_t>> listed_indices(const subscripted& found) {
  if (found.arrays.size() != 1) return std::nullopt;
  std::optional<std::vector<std::int64_t>> indices = known_indices(*found.arrays[0].given);
  if (!indices) return std::nullopt;
  const std::int64_t extent = found.view.layout->shape[found.arrays[0].position];
  const auto [lowest, highest] = std::ranges::minmax(*indices);
  if (extent > longest_known_list || lowest < -extent || highest >= extent) return std::nullopt;
  return indices;
}

std::optional<listed_slices> slices_of(array_state& state, const subscripted& found) {
  std::optional<std::vector<std::int64_t>> indices = listed_indices(found);
  if (!indices || state_of(indexing, *found.arrays[0].given).device != state.device) return std::nullopt;
  const ir::layout& layout = *found.view.layout;
  if (layout.size < smallest_slice * layout.shape[found.arrays[0].position]) return std::nullopt;
  auto [whole, axis] = in_order_of_result(state, found);
  return listed_slices{std::move(whole), axis, *std::move(indices)};
}

}  // namespace lockstep::arrays
