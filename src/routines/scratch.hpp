// A routine's scratch memory.
#pragma once

#include "runtime/backend.hpp"

#include <utility>

namespace lockstep::routines {

/// Hands out the parts of the scratch memory, one after another.
class scratch_plan {
public:
  /// Returns the part's offset.
  std::size_t add(std::int64_t count, std::size_t item_bytes) {
    constexpr std::size_t alignment = 256;
    const std::size_t end = bytes_ + static_cast<std::size_t>(count) * item_bytes;
    return std::exchange(bytes_, (end + alignment - 1) / alignment * alignment);
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
  std::size_t bytes_ = 0;
};

template <class T>
[[nodiscard]] T* at(std::byte* memory, std::size_t offset = 0) {
  return reinterpret_cast<T*>(memory + offset);
}

inline void clear(runtime::stream& stream, void* memory, std::size_t bytes) {
  constexpr std::byte zero[1]{};
  stream.fill(static_cast<std::byte*>(memory), zero, bytes);
}

}  // namespace lockstep::routines
