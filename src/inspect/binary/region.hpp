// Bytes of a file, read only within their bounds.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace lockstep::inspect::binary {

static_assert(std::endian::native == std::endian::little, "the formats are little-endian, and are read by copying");

/// How much of a file is read between two calls of `drop_pages`.
inline constexpr std::size_t window_bytes = 16 << 20;

class region {
public:
  region(std::string_view bytes, std::string_view file_name, bool is_mapped = false)
      : bytes_(bytes), file_name_(file_name), mapping_(is_mapped ? bytes : "") {}

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  /// Of the first byte, in the file.
  [[nodiscard]] std::size_t offset() const { return offset_; }

  [[nodiscard]] bool holds(std::uint64_t start, std::uint64_t count) const {
    return start <= size() && count <= size() - start;
  }

  /// Throws `value_error` if `what` does not lie inside.
  [[nodiscard]] region part(std::uint64_t start, std::uint64_t count, std::string_view what) const;

  template <class T>
  [[nodiscard]] T read(std::uint64_t start, std::string_view what) const {
    T value;
    std::memcpy(&value, part(start, sizeof value, what).bytes_.begin(), sizeof value);
    return value;
  }

  /// Pages of a mapped file count as the process's memory once they have been read. This lets go of them all.
  void drop_pages() const;

  /// Throws `value_error`.
  [[noreturn]] void fail(std::size_t at, std::string_view problem) const;

private:
  std::string_view bytes_, file_name_, mapping_;
  std::size_t offset_ = 0;
};

/// The text before the first NUL.
[[nodiscard]] inline std::string_view until_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace lockstep::inspect::binary
