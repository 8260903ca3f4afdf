// The .npy format, apart from where its bytes come from or go.
#pragma once

#include <lockstep/array/handle.hpp>

#include "io/file.hpp"

#include <functional>

namespace lockstep::io {

/// Fills memory with the next bytes, and returns fewer only at the end.
using byte_source = std::function<std::size_t(void* to, std::size_t bytes)>;

/// `size` is the most that `read` can give, and so bounds what is allocated.
[[nodiscard]] array read_npy(const subject& about, const byte_source& read, std::uint64_t size, device on);

/// Gives an array's file piece by piece, so that the host never holds all of it.
class npy_writer {
public:
  explicit npy_writer(array values);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Valid until the next call, and empty at the end.
  [[nodiscard]] std::string_view next();

private:
  array values_;
  std::string piece_;
  std::uint64_t size_;
  std::int64_t position_ = -1;  ///< in elements; negative before the header is given
};

}  // namespace lockstep::io
