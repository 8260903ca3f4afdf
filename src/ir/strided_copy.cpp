#include "ir/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace lockstep::ir {
namespace {

/// Elements that lie evenly both in the view and in the block.
struct run {
  std::int64_t length;
  std::int64_t offset, stride;  ///< in the view
  std::int64_t place, spacing;  ///< in the block
};

/// Calls `visit(run)` for each piece of a row that `part` covers; or for each column, where rows are many and short.
template <class Visitor>
void for_each_run(const stretch& part, Visitor visit) {
  const int last = static_cast<int>(part.axes.size()) - 1;
  const axis row = part.axes[last];
  if (last == 0) return visit(run{part.count, part.first * row.stride, row.stride, 0, 1});

  std::array<std::int64_t, max_rank + 2> index;  // NOLINT(*-member-init): filled up to `last`
  std::int64_t offset = 0, rest = part.first;
  for (int k = last; k >= 0; rest /= part.axes[k--].extent) {
    index[k] = rest % part.axes[k].extent;
    if (k < last) offset += index[k] * part.axes[k].stride;
  }
  const axis down = part.axes[last - 1];
  const bool by_columns = row.extent <= 8 && down.extent >= 4 * row.extent;
  for (std::int64_t done = 0, column = index[last]; done < part.count; column = 0) {
    constexpr std::int64_t most_rows = 256;  // which stay in the cache from one column to the next
    const std::int64_t rows =
        by_columns && column == 0
            ? std::min({down.extent - index[last - 1], (part.count - done) / row.extent, most_rows})
            : 1;
    if (rows > 1) {
      for (std::int64_t k = 0; k < row.extent; ++k)
        visit(run{rows, offset + k * row.stride, down.stride, done + k, row.extent});
      done += rows * row.extent;
      index[last - 1] += rows - 1;
      offset += (rows - 1) * down.stride;
    } else {
      const std::int64_t length = std::min(row.extent - column, part.count - done);
      visit(run{length, offset + column * row.stride, row.stride, done, 1});
      done += length;
    }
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
    for_each_run(part, [&](run each) {
      const auto [length, offset, stride, place, spacing] = each;
      T* __restrict const to = reinterpret_cast<T*>(block) + place;
      const T* const from = reinterpret_cast<const T*>(origin) + offset;
      if (spacing != 1)
        for (std::int64_t i = 0; i < length; ++i) to[i * spacing] = from[i * stride];
      else if (stride == 0)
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

void gather_at(std::byte* block, const std::byte* origin, int bytes, std::span<const std::int64_t> offsets) {
  with_size(bytes, [=]<class T>(T) {
    for (std::size_t i = 0; i < offsets.size(); ++i)
      std::memcpy(block + i * sizeof(T), origin + offsets[i] * std::int64_t{sizeof(T)}, sizeof(T));
  });
}

void gather_rows(std::byte* block, std::int64_t pitch, const std::byte* origin, int bytes, axis down,
                 const stretch& part) {
  with_size(bytes, [&]<class T>(T) {
    for_each_run(part, [&](run each) {
      constexpr std::int64_t ahead = 16;
      T* __restrict const to = reinterpret_cast<T*>(block) + each.place;
      const T* const from = reinterpret_cast<const T*>(origin) + each.offset;
      for (std::int64_t i = 0; i < each.length; ++i) {
        const T* const coming = from + std::min(i + ahead, each.length - 1) * each.stride;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + (down.extent - 1) * down.stride);
        for (std::int64_t row = 0; row < down.extent; ++row)
          to[row * pitch + i * each.spacing] = from[i * each.stride + row * down.stride];
      }
    });
  });
}

void scatter(std::byte* origin, const std::byte* block, int bytes, const stretch& part) {
  with_size(bytes, [&]<class T>(T) {
    for_each_run(part, [&](run each) {
      const auto [length, offset, stride, place, spacing] = each;
      T* const to = reinterpret_cast<T*>(origin) + offset;
      const T* const from = reinterpret_cast<const T*>(block) + place;
      if (stride == 1 && spacing == 1 && length > 8)
        std::memcpy(to, from, length * sizeof(T));
      else
        for (std::int64_t i = 0; i < length; ++i) to[i * stride] = from[i * spacing];
    });
  });
}

void number(std::byte* block, std::int64_t start, std::int64_t scale, int bytes, const stretch& part) {
  const auto fill = [&]<class T>(T) {
    for_each_run(part, [&](run each) {
      T* const to = reinterpret_cast<T*>(block) + each.place;
      auto value = static_cast<T>(start + scale * each.offset);
      for (std::int64_t i = 0; i < each.length; ++i, value += static_cast<T>(scale * each.stride))
        to[i * each.spacing] = value;
    });
  };
  bytes == 4 ? fill(std::uint32_t{}) : fill(std::uint64_t{});
}

}  // namespace lockstep::ir
