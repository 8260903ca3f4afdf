#include "io/placement.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/views.hpp>

#include "ir/types.hpp"
#include "trace/recorder.hpp"
#include "trace/state.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::io {
namespace {

using arrays::array_state;

array_state& state_of(const array& a) { return arrays::state_of("checkpoint", a); }

/// The axes from the narrowest stride to the widest. An axis of extent 1 has no stride, and comes last.
std::vector<std::size_t> inner_axes_first(const std::vector<std::int64_t>& strides) {
  std::vector<std::size_t> order(strides.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t k) { return strides[k] == 0 ? INT64_MAX : std::abs(strides[k]); });
  return order;
}

}  // namespace

std::vector<std::int64_t> placement::to_numbers() const {
  std::vector<std::int64_t> numbers{static_cast<std::int64_t>(type), is_writable ? 1 : 0, offset};
  for (const auto* const each : {&extents, &strides}) std::ranges::copy(*each, std::back_inserter(numbers));
  return numbers;
}

std::optional<placement> placement::from_numbers(std::span<const std::int64_t> numbers) {
  constexpr std::size_t leading = 3;
  constexpr std::int64_t most = std::int64_t{1} << ir::max_size_bits;
  if (numbers.size() < leading || (numbers.size() - leading) % 2 != 0) return {};
  const std::size_t rank = (numbers.size() - leading) / 2;
  const std::span extents = numbers.subspan(leading, rank), strides = numbers.last(rank);
  if (numbers[0] < 0 || numbers[0] >= ir::dtype_count || rank > ir::max_rank) return {};
  if (numbers[2] < 0 || numbers[2] > most) return {};
  std::int64_t size = 1;
  for (std::size_t k = 0; k < rank; ++k) {
    if (extents[k] < 0 || !ir::grow_size(size, extents[k])) return {};
    if (const std::int64_t widest = most / std::max<std::int64_t>(extents[k], 1);
        strides[k] > widest || strides[k] < -widest)
      return {};
  }
  return placement{static_cast<dtype>(numbers[0]),
                   numbers[1] != 0,
                   numbers[2],
                   {extents.begin(), extents.end()},
                   {strides.begin(), strides.end()}};
}

placement placement_of(const array& a) {
  const array_state& state = state_of(a);
  const shape extents = a.shape();
  return {state.type, state.writable, state.view.offset, {extents.begin(), extents.end()}, strides_of(a)};
}

array storage_of(const array& a) { return arrays::another_handle(state_of(a).storage()); }

bool is_c_contiguous(const array& a) { return state_of(a).view.layout->is_dense(); }

bool covers_storage(const array& a) {
  array_state& state = state_of(a);
  return state.writable && state.type == state.storage().type && state.size() == state.storage().size();
}

bool is_shared_memory(const array& a) { return state_of(a).storage().home != nullptr; }

bool has_only_handles(const array& storage, std::int64_t handles) {
  return state_of(storage).handles == handles && !is_shared_memory(storage);
}

std::optional<array> view_at(const array& storage, const placement& where) {
  if (where == placement_of(storage)) return storage;
  const arrays::recording lock;
  array_state& whole = state_of(storage);
  if (where.type != whole.type && where.type != ir::part_type(whole.type)) return {};
  ir::axis_list axes;
  for (std::size_t k = 0; k < where.extents.size(); ++k) axes.push_back({where.extents[k], where.strides[k]});
  const ir::layout* const layout = ir::intern(axes);
  const std::int64_t stored = whole.size() * ir::bytes_of(whole.type) / ir::bytes_of(where.type);
  if (layout->size > 0 && (where.offset + layout->low < 0 || where.offset + layout->high >= stored)) return {};
  array made = arrays::make_view(whole, {layout, where.offset}, where.is_writable);
  state_of(made).type = where.type;
  return made;
}

array laid_out_like(const array& values, const placement& model) {
  if (values.size() == 0) return values;
  placement where = placement_of(values);
  std::vector<std::int64_t> stored_extents;
  std::int64_t span = 1;
  std::int64_t model_pitch = 1, pitch = 1;  // the stride that the next axis has if no gap comes before it
  for (const std::size_t k : inner_axes_first(model.strides)) {
    const std::int64_t model_stride = model.strides[k] == 0 ? model_pitch : std::abs(model.strides[k]);
    const std::int64_t stride = pitch + (model_stride - model_pitch), reach = stride * (where.extents[k] - 1);
    where.strides[k] = model.strides[k] < 0 ? -stride : stride;
    if (model.strides[k] < 0) where.offset += reach;
    span += reach;
    model_pitch = model_stride * model.extents[k];
    pitch = stride * where.extents[k];
    stored_extents.insert(stored_extents.begin(), where.extents[k]);
  }
  const array storage = zeros(span == values.size() ? shape{stored_extents} : shape{span}, where.type, values.device());
  array made = view_at(storage, where).value();
  made(ellipsis) = values;
  return made;
}

}  // namespace lockstep::io
