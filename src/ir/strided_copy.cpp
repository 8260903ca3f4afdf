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

/// The offsets along axis `k` from a coordinate on, for as long as they lie evenly.
piece rest_along(const stretch& part, std::size_t k, std::int64_t coordinate) {
  if (!part.pieces.empty()) return rest_of_piece(part.pieces[k], coordinate);
  const auto [extent, stride] = part.axes[k];
  return {extent - coordinate, coordinate * stride, stride};
}

/// Calls `visit(run)` for each piece of the row at `offset`, in `count` columns from `column` on.
template <class Visitor>
void for_each_run_in_row(const stretch& part, std::int64_t offset, std::int64_t column, std::int64_t count,
                         std::int64_t place, Visitor& visit) {
  for (std::int64_t done = 0; done < count;) {
    const piece across = rest_along(part, part.axes.size() - 1, column + done);
    const std::int64_t length = std::min(across.length, count - done);
    visit(run{length, offset + across.first, across.step, place + done, 1});
    done += length;
  }
}

/// The same for whole rows, which lie at the offsets `down`. Where they are many, a short piece goes by columns.
template <class Visitor>
void for_each_run_in_rows(const stretch& part, piece down, std::int64_t place, Visitor& visit) {
  constexpr std::int64_t short_piece = 8;
  const std::int64_t width = part.axes.back().extent;
  for (std::int64_t column = 0; column < width;) {
    const piece across = rest_along(part, part.axes.size() - 1, column);
    const std::int64_t corner = down.first + across.first;
    if (across.length <= short_piece && down.length >= 4 * across.length) {
      for (std::int64_t k = 0; k < across.length; ++k)
        visit(run{down.length, corner + k * across.step, down.step, place + column + k, width});
    } else {
      for (std::int64_t row = 0; row < down.length; ++row)
        visit(run{across.length, corner + row * down.step, across.step, place + column + row * width, 1});
    }
    column += across.length;
  }
}

template <class Visitor>
void for_each_run(const stretch& part, Visitor visit) {
  const std::size_t last = part.axes.size() - 1;
  if (last == 0) return for_each_run_in_row(part, 0, part.first, part.count, 0, visit);

  std::array<std::int64_t, max_rank + 2> index;  // NOLINT(*-member-init): filled up to `last`
  index[0] = part.first;
  for (std::size_t k = last; k > 0; --k) {
    index[k] = index[0] % part.axes[k].extent;
    index[0] /= part.axes[k].extent;
  }
  const std::int64_t width = part.axes[last].extent;
  for (std::int64_t done = 0, column = index[last]; done < part.count; column = 0) {
    piece down = rest_along(part, last - 1, index[last - 1]);
    for (std::size_t k = 0; k + 1 < last; ++k) down.first += rest_along(part, k, index[k]).first;
    if (const std::int64_t left = part.count - done; column > 0 || left < 2 * width) {
      down.length = 1;
      for_each_run_in_row(part, down.first, column, std::min(width - column, left), done, visit);
    } else {
      constexpr std::int64_t most_rows = 256;  // which stay in the cache from one column to the next
      down.length = std::min({down.length, left / width, most_rows});
      for_each_run_in_rows(part, down, done, visit);
    }
    done += down.length * width - column;
    index[last - 1] += down.length;
    for (std::size_t k = last - 1; k > 0 && index[k] == part.axes[k].extent; --k) {
      index[k] = 0;
      ++index[k - 1];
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
  return first_run_of({axes, position, 1}).first;
}

piece first_run_of(const stretch& part) {
  const std::size_t last = part.axes.size() - 1;
  if (last == 0) return rest_along(part, 0, part.first);
  std::int64_t row = part.first / part.axes[last].extent;
  piece found = rest_along(part, last, part.first % part.axes[last].extent);
  for (std::size_t k = last - 1; k > 0; row /= part.axes[k--].extent)
    found.first += rest_along(part, k, row % part.axes[k].extent).first;
  found.first += rest_along(part, 0, row).first;
  return found;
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
