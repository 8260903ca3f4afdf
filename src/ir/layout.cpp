#include "ir/layout.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <unordered_map>

namespace lockstep {

std::string to_string(const shape& extents) {
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

namespace ir {
namespace {

struct layout_table {
  std::unordered_multimap<std::size_t, std::unique_ptr<layout>> by_hash;
  std::array<const layout*, 256> recent{};  ///< by the top of the hash
  std::size_t crowded_at = 1 << 16;
};

layout_table& table() {
  static auto* const instance = new layout_table;  // arrays in globals outlive any static of ours
  return *instance;
}

bool equal(const layout& known, const axis_list& axes) {
  if (known.rank() != axes.size()) return false;
  for (int i = 0; i < axes.size(); ++i)
    if (axis{known.shape[i], known.strides[i]} != axes[i]) return false;
  return true;
}

void clear_unused_strides(axis_list& axes) {
  const bool empty = std::ranges::any_of(axes, [](axis a) { return a.extent == 0; });
  for (axis& a : axes)
    if (empty || a.extent == 1) a.stride = 0;
}

void set_dense_strides(axis_list& axes) {
  std::int64_t stride = 1;
  for (int i = axes.size() - 1; i >= 0; --i) {
    axes[i].stride = stride;
    stride *= axes[i].extent;
  }
}

bool is_in_c_order(const axis_list& axes) {
  std::int64_t previous = INT64_MAX;
  for (const axis each : axes) {
    if (each.stride == 0) continue;
    if (std::abs(each.stride) > previous) return false;
    previous = std::abs(each.stride);
  }
  return true;
}

const layout* packed_layout(const layout& given) {
  if (given.is_dense()) return &given;
  if (given.is_in_c_order || given.high != given.size - 1) return nullptr;
  const axis_list axes = given.axes();
  axis_list sorted;
  for (const int k : axes_by_stride(axes)) sorted.push_back(axes[k]);
  const layout* const dense = dense_layout(sorted);
  return equal(*dense, sorted) ? dense : nullptr;
}

/// Whether steps of less than each extent, forward or back, can add up to `distance`. Axes come widest first.
bool reaches(const axis* first, const axis* last, std::int64_t distance, int& budget) {
  if (first == last) return distance == 0;
  if (--budget < 0) return true;
  std::int64_t rest = 0;
  for (const axis* a = first + 1; a != last; ++a) rest += (a->extent - 1) * a->stride;
  distance = std::abs(distance);
  const std::int64_t fewest = std::max(1 - first->extent, (distance - rest) / first->stride);
  const std::int64_t most = std::min(first->extent - 1, (distance + rest) / first->stride);
  for (std::int64_t steps = fewest; steps <= most; ++steps)
    if (reaches(first + 1, last, distance - steps * first->stride, budget) || --budget < 0) return true;
  return false;
}

}  // namespace

axis_list layout::axes() const {
  axis_list list;
  for (int i = 0; i < rank(); ++i) list.push_back({shape[i], strides[i]});
  return list;
}

const layout* intern(axis_list axes) {
  clear_unused_strides(axes);
  std::size_t hash = 1;
  for (const axis a : axes)
    hash = (hash * 0x9e3779b97f4a7c15 + static_cast<std::size_t>(a.extent)) * 0x100000001b3 +
           static_cast<std::size_t>(a.stride);
  const layout*& recent = table().recent[hash * 0x9e3779b97f4a7c15 >> 56];
  if (recent != nullptr && equal(*recent, axes)) return recent;
  for (auto [known, last] = table().by_hash.equal_range(hash); known != last; ++known)
    if (equal(*known->second, axes)) return recent = known->second.get();

  auto made = std::make_unique<layout>();
  std::vector<std::int64_t> extents;
  for (const axis a : axes) {
    extents.push_back(a.extent);
    made->strides.push_back(a.stride);
    made->size *= a.extent;
    (a.stride < 0 ? made->low : made->high) += (a.extent - 1) * a.stride;
  }
  made->shape = std::move(extents);
  made->is_in_c_order = is_in_c_order(axes);
  const XXH128_hash_t digest = XXH3_128bits(axes.begin(), axes.size() * sizeof(axis));
  made->digest = {digest.low64, digest.high64};
  layout* const result = table().by_hash.emplace(hash, std::move(made))->second.get();
  result->dense = dense_layout(axes);  // finds `result` itself if that is dense
  result->packed = packed_layout(*result);
  return result;
}

const layout* dense_layout(axis_list axes) {
  set_dense_strides(axes);
  return intern(axes);
}

const layout* dense_layout(const lockstep::shape& extents) {
  axis_list axes;
  for (const std::int64_t extent : extents) axes.push_back({extent, 0});
  return dense_layout(axes);
}

std::vector<int> axes_by_stride(const axis_list& axes) {
  std::vector<int> moving, order;
  for (int k = 0; k < axes.size(); ++k)
    if (axes[k].extent != 1) moving.push_back(k);
  std::ranges::stable_sort(moving, std::greater{}, [&](int k) { return std::abs(axes[k].stride); });
  auto next = moving.begin();
  for (int k = 0; k < axes.size(); ++k) order.push_back(axes[k].extent == 1 ? k : *next++);
  return order;
}

const layout* permute(const layout* from, std::span<const int> order) {
  axis_list axes;
  for (const int k : order) axes.push_back({from->shape[k], from->strides[k]});
  return intern(axes);
}

std::vector<int> inverse_order(std::span<const int> order) {
  std::vector<int> inverse(order.size());
  for (int k = 0; k < std::ssize(order); ++k) inverse[order[k]] = k;
  return inverse;
}

std::int64_t distinct_elements(const layout& of) {
  std::int64_t count = 1;
  for (const axis each : of.axes()) count *= each.stride == 0 ? 1 : each.extent;
  return count;
}

bool layouts_crowded() { return table().by_hash.size() >= table().crowded_at; }

void drop_unpinned_layouts() {
  std::vector<const layout*> kept;
  for (const auto& [hash, known] : table().by_hash)
    if (known->pins > 0) kept.insert(kept.end(), {known.get(), known->dense, known->packed});
  std::ranges::sort(kept);
  table().recent = {};
  std::erase_if(table().by_hash, [&](const auto& row) { return !std::ranges::binary_search(kept, row.second.get()); });
  table().crowded_at = std::max(table().crowded_at, 2 * table().by_hash.size());
}

const layout* broadcast_shapes(const layout* a, const layout* b) {
  if (a->rank() < b->rank()) std::swap(a, b);
  if (a->dense == b->dense || b->rank() == 0) return a->dense;
  axis_list axes = a->axes();
  for (int i = 0; i < b->rank(); ++i) {
    std::int64_t& extent = axes[a->rank() - b->rank() + i].extent;
    if (extent == 1) extent = b->shape[i];
    if (extent != b->shape[i] && b->shape[i] != 1) return nullptr;
  }
  // Operands that exist can still have a product that does not; the caller reports that size.
  std::int64_t size = 1;
  for (const axis each : axes)
    if (!grow_size(size, each.extent)) return nullptr;
  return dense_layout(axes);
}

const layout* broadcast(const layout* from, const layout* to) {
  if (from->dense == to->dense) return from;
  const int added = to->rank() - from->rank();
  if (added < 0) return nullptr;
  axis_list axes;
  for (int i = 0; i < to->rank(); ++i) {
    const bool kept = i >= added && from->shape[i - added] != 1;
    if (kept && from->shape[i - added] != to->shape[i]) return nullptr;
    axes.push_back({to->shape[i], kept ? from->strides[i - added] : 0});
  }
  return intern(axes);
}

const layout* reshape(const layout* from, const layout* to) {
  if (from->size == 0) return to;
  const std::optional<view> reshaped = compose({to}, {from});
  return reshaped ? reshaped->layout : nullptr;
}

axis_list collapse(const axis_list& axes) {
  axis_list joined;
  for (const axis a : axes) {
    if (a.extent == 1) continue;
    axis* const last = joined.size() > 0 ? &joined[joined.size() - 1] : nullptr;
    if (last != nullptr && last->stride == a.stride * a.extent)
      *last = {last->extent * a.extent, a.stride};
    else
      joined.push_back(a);
  }
  return joined;
}

std::optional<view> compose(const view& outer, const view& inner) {
  if (outer.moves()) return std::nullopt;
  if (outer.is_whole(inner.layout->dense)) return inner;
  if (inner.layout->is_dense()) return view{outer.layout, outer.offset + inner.offset, inner.moved_by};

  // Write the start of `outer` and each of its strides as digits in the mixed radix of `inner`'s extents.
  const axis_list radix = collapse(inner.layout->axes());
  using digits = std::array<std::int64_t, max_rank + 2>;
  const auto digits_of = [&](std::int64_t position) {
    digits result{};
    for (int k = radix.size() - 1; k >= 0; position /= radix[k--].extent) result[k] = position % radix[k].extent;
    return result;
  };
  const digits start = digits_of(outer.offset);
  digits least = start, most = start;
  std::int64_t offset = inner.offset;
  for (int k = 0; k < radix.size(); ++k) offset += start[k] * radix[k].stride;

  axis_list axes = outer.layout->axes();
  for (axis& a : axes) {
    const digits next = digits_of(outer.offset + a.stride);
    a.stride = 0;
    for (int k = 0; k < radix.size(); ++k) {
      const std::int64_t step = next[k] - start[k];
      if (step != 0 && a.extent > radix[k].extent) return std::nullopt;
      a.stride += step * radix[k].stride;
      (step < 0 ? least : most)[k] += step * (a.extent - 1);
    }
  }
  for (int k = 0; k < radix.size(); ++k)
    if (least[k] < 0 || most[k] >= radix[k].extent) return std::nullopt;
  return view{intern(axes), offset, inner.moved_by};
}

bool may_overlap(const view& a, const view& b) {
  if (a.moved_by != b.moved_by) return true;
  if (a.offset + a.layout->high < b.offset + b.layout->low || b.offset + b.layout->high < a.offset + a.layout->low)
    return false;
  if (a.layout != b.layout) return true;
  axis_list axes;
  for (const axis each : a.layout->axes())
    if (each.stride != 0) axes.push_back({each.extent, std::abs(each.stride)});
  std::ranges::sort(axes, std::greater{}, &axis::stride);
  int budget = 256;
  return reaches(axes.begin(), axes.end(), a.offset - b.offset, budget);
}

}  // namespace ir
}  // namespace lockstep
