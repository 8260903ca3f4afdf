// The .npy format, apart from where its bytes come from or go.
#pragma once

#include <lockstep/array/handle.hpp>

#include "io/file.hpp"

#include <functional>

namespace lockstep::io {

/// Fills memory with the next bytes, and returns fewer only at the end.
using byte_source = std::function<std::size_t(void* to, std::size_t bytes)>;

/// "float32 of shape (3, 4)"
[[nodiscard]] inline std::string form_of(dtype type, const shape& extents) {
  return fmt::format("{} of shape {}", to_string(type), to_string(extents));
}

struct row_range {
  std::int64_t first, count;
};

/// Some rows of an array that must have `total`, one range after another.
struct row_choice {
  std::vector<row_range> ranges;
  std::int64_t total;
};

/// `size` is the most that `read` can give, and so bounds what is allocated. It reads all rows, whichever it keeps.
[[nodiscard]] array read_npy(const subject& about, const byte_source& read, std::uint64_t size, device on,
                             const std::optional<row_choice>& kept = {});

/// Gives an array's file piece by piece, so that the host never holds all of it.
class npy_writer {
public:
  /// In Fortran order if the array is, as NumPy writes it.
  explicit npy_writer(const array& values);
  /// Of an array that comes in parts: each call of `next_part` gives more of its elements, in the file's order.
  npy_writer(dtype type, const shape& extents, std::function<array()> next_part, bool is_fortran = false);
  /// For a file that may be read by rows.
  [[nodiscard]] static npy_writer in_c_order(const array& values);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Valid until the next call, and empty at the end.
  [[nodiscard]] std::string_view next();

private:
  npy_writer(const array& values, bool is_fortran);

  std::function<array()> next_part_;
  array part_;
  std::string piece_;
  std::uint64_t size_, given_ = 0;
  std::int64_t left_in_part_ = 0;
};

}  // namespace lockstep::io
