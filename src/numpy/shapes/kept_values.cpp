#include "numpy/shapes/kept_values.hpp"

#include "exec/history_rows.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/faults.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep::arrays {
namespace {

/// Fewer parts are more likely the components of a field, whose writes fuse with what computes them.
constexpr std::size_t many_parts = 48;
/// Copying this many pending parts one by one costs more than a flush.
constexpr int many_pending = 8;

/// The history that holds the part, or null. A row is read on its own if a check may have failed for it, or if another
/// library can write it: the history would know of neither.
std::shared_ptr<runtime::memory> history_holding(array_state& part) {
  const std::shared_ptr<runtime::memory>& row = part.storage().now.memory;
  if (!row || part.size() == 0 || part.is_stored_as_another_type()) return nullptr;
  if (is_in_doubt(*row) || part.storage().home) return nullptr;
  return compiler::history_of(row);
}

/// Of the part's first element, in its history.
std::int64_t offset_in(const runtime::memory& history, array_state& part) {
  return (part.storage().now.memory->data() - history.data()) / ir::bytes_of(part.type) + part.view.offset;
}

/// The first of the parts, joined with as many of the next as follow it at even distances. Drops those from the list.
array take_next(const char* call, std::span<const array>& parts, int axis) {
  array_state& first = state_of(call, parts[0]);
  std::shared_ptr<runtime::memory> history = history_holding(first);
  std::int64_t count = 1, distance = 0;
  for (; history && count < std::ssize(parts); ++count) {
    array_state& next = state_of(call, parts[count]);
    if (next.view.layout != first.view.layout || next.type != first.type || history_holding(next) != history) break;
    const std::int64_t from_first = offset_in(*history, next) - offset_in(*history, first);
    if (count == 1) distance = from_first;
    if (from_first != count * distance) break;
  }
  const array& front = parts[0];
  const ir::layout& layout = *first.view.layout;
  if (count == 1 || layout.rank() == ir::max_rank) {
    parts = parts.subspan(1);
    return front;
  }
  parts = parts.subspan(count);

  ir::axis_list axes;
  for (int k = 0; k < layout.rank(); ++k) {
    if (k == axis) axes.push_back({count, distance});
    axes.push_back({layout.shape[k], layout.strides[k]});
  }
  const std::int64_t offset = offset_in(*history, first);
  const auto size = static_cast<std::int64_t>(history->bytes() / itemsize(first.type));
  const array all = make_storage(*first.device, first.type, ir::dense_layout(shape{size}));
  state_of(call, all).now.memory = std::move(history);
  return reshape(make_view(state_of(call, all), {ir::intern(axes), offset}),
                 with_extent(front, axis, count * layout.shape[axis]));
}

}  // namespace

std::vector<array> merge_kept_values(const char* call, const std::vector<array>& parts, int axis) {
  if (parts.size() < many_parts) return parts;
  const recording lock;
  const auto is_pending_value = [&](const array& each) {
    array_state& part = state_of(call, each);
    return part.storage().now.pending != nullptr && part.covers_storage();
  };
  if (this_thread().innermost == nullptr && std::ranges::count_if(parts, is_pending_value) >= many_pending)
    memory_of(call, state_of(call, *std::ranges::find_if(parts, is_pending_value)).storage());
  const auto is_unsettled = [&](const array& each) {
    const std::shared_ptr<runtime::memory>& row = state_of(call, each).storage().now.memory;
    return row && is_in_doubt(*row);
  };
  if (std::ranges::any_of(parts, is_unsettled)) settle_checks(*state_of(call, parts[0]).device);
  std::vector<array> merged;
  for (std::span<const array> rest = parts; !rest.empty();) merged.push_back(take_next(call, rest, axis));
  return merged;
}

}  // namespace lockstep::arrays
