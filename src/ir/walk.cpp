#include "ir/walk.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace lockstep::ir {
namespace {

/// Calls `visit(done, offset, length, stride)` for each piece of a row that `part` covers.
template <class Visitor>
void for_each_run(const stretch& part, Visitor visit) {
  const int last = static_cast<int>(part.axes.size()) - 1;
  const axis row = part.axes[last];
  if (last == 0) return visit(0, part.first * row.stride, part.count, row.stride);

  std::array<std::int64_t, max_rank + 2> index;  // NOLINT(*-member-init): filled up to `last`
  std::int64_t offset = 0, rest = part.first;
  for (int k = last; k >= 0; rest /= part.axes[k--].extent) {
    index[k] = rest % part.axes[k].extent;
    if (k < last) offset += index[k] * part.axes[k].stride;
  }
  for (std::int64_t done = 0, column = index[last]; done < part.count; column = 0) {
    const std::int64_t length = std::min(row.extent - column, part.count - done);
    visit(done, offset + column * row.stride, length, row.stride);
    done += length;
    for (int k = last - 1; k >= 0; --k) {
      offset += part.axes[k].stride;
      if (++index[k] < part.axes[k].extent) break;
      offset -= index[k] * part.axes[k].stride;
      index[k] = 0;
    }
  }
}

template <class Visitor>
void with_size(int bytes, Visitor visit) {
  struct pair {
    std::uint64_t low, high;
  };
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    case 8: return visit(std::uint64_t{});
    default: return visit(pair{});
  }
}

}  // namespace

std::int64_t offset_at(std::span<const axis> axes, std::int64_t position) {
  std::int64_t offset = 0;
  for (std::size_t k = axes.size() - 1; k > 0; position /= axes[k--].extent)
    offset += position % axes[k].extent * axes[k].stride;
  return offset + position * axes[0].stride;
}

void gather(std::byte* block, const std::byte* origin, int bytes, const stretch& part) {
  with_size(bytes, [&]<class T>(T) {
    for_each_run(part, [&](std::int64_t done, std::int64_t offset, std::int64_t length, std::int64_t stride) {
      T* __restrict const to = reinterpret_cast<T*>(block) + done;
      const T* const from = reinterpret_cast<const T*>(origin) + offset;
      if (stride == 0)
        std::fill_n(to, length, *from);
      else if (stride == 1 && length > 8)
        std::memcpy(to, from, length * sizeof(T));
      else if (stride == 2)  // the parts of complex numbers: a constant stride lets the compiler use shuffles
        for (std::int64_t i = 0; i < length; ++i) to[i] = from[2 * i];
      else if (stride == -1)
        for (std::int64_t i = 0; i < length; ++i) to[i] = from[-i];
      else
        for (std::int64_t i = 0; i < length; ++i) to[i] = from[i * stride];
    });
  });
}

void scatter(std::byte* origin, const std::byte* block, int bytes, const stretch& part) {
  with_size(bytes, [&]<class T>(T) {
    for_each_run(part, [&](std::int64_t done, std::int64_t offset, std::int64_t length, std::int64_t stride) {
      T* const to = reinterpret_cast<T*>(origin) + offset;
      const T* const from = reinterpret_cast<const T*>(block) + done;
      if (stride == 1 && length > 8)
        std::memcpy(to, from, length * sizeof(T));
      else
        for (std::int64_t i = 0; i < length; ++i) to[i * stride] = from[i];
    });
  });
}

void number(std::byte* block, std::int64_t start, std::int64_t scale, int bytes, const stretch& part) {
  const auto fill = [&]<class T>(T) {
    for_each_run(part, [&](std::int64_t done, std::int64_t offset, std::int64_t length, std::int64_t stride) {
      T* const to = reinterpret_cast<T*>(block) + done;
      auto value = static_cast<T>(start + scale * offset);
      for (std::int64_t i = 0; i < length; ++i, value += static_cast<T>(scale * stride)) to[i] = value;
    });
  };
  bytes == 4 ? fill(std::uint32_t{}) : fill(std::uint64_t{});
}

}  // namespace lockstep::ir
