// Buffers without their element type.
#pragma once

#include <cstddef>
#include <memory>

namespace lockstep {

namespace runtime {
class storage;
}

namespace detail {

/// Some bytes of a buffer or a host buffer; or, with no owner, of ordinary host memory.
struct region {
  std::shared_ptr<runtime::storage> owner;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

}  // namespace detail
}  // namespace lockstep
