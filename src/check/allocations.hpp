// The memory of buffers and arrays: where each ends, and which of its bytes nothing has written.
//
// New memory is filled with a pattern. So a write needs no hook to be noticed, be it by the host, by a copy or by an
// array operation, and a copy of unwritten memory is unwritten too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace lockstep::check {

class allocation {
public:
  /// Unused bytes before and after each allocation, in which a stray access can be told from a good one.
  static constexpr std::size_t margin = 4096;

  /// Fills the bytes and their margins with the pattern.
  allocation(std::byte* data, std::size_t bytes, std::vector<const void*> made_at);

  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// The call stack that asked for it.
  [[nodiscard]] const std::vector<const void*>& made_at() const { return made_at_; }

  /// Before a kernel's access within bounds. Whether any of its bytes had been written: some of a struct's
  /// are padding, and never are.
  [[nodiscard]] bool access(std::size_t offset, std::size_t bytes, bool writes);

private:
  [[nodiscard]] std::uint8_t unwritten_in(std::size_t word);

  std::byte* data_;
  std::size_t bytes_;
  std::vector<const void*> made_at_;
  std::vector<std::uint8_t> unwritten_;  // for each word, a bit for each byte that may still be unwritten
};

/// By address.
using allocations = std::map<std::uintptr_t, allocation>;

/// The one that has the address, in its margins or between them; or null.
[[nodiscard]] allocation* find(allocations& all, std::uintptr_t address);

}  // namespace lockstep::check
