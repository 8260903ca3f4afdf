// Borrowed memory, and a view of floats as complex numbers, may begin at any float. Libraries and some kernels load a
// complex number with one instruction, which needs an address that is a multiple of its whole size.
#pragma once

#include "runtime/backend.hpp"
#include "trace/state.hpp"

namespace lockstep::arrays {

/// Whether the address of the first element is a multiple of the size of `type`.
[[nodiscard]] inline bool starts_aligned(const array& a, dtype type) {
  array_state& state = state_of("array", a);
  const std::shared_ptr<runtime::memory>& borrowed = state.storage().home;
  const auto start = borrowed ? reinterpret_cast<std::intptr_t>(borrowed->data()) : 0;
  return (start + state.view.offset * ir::bytes_of(state.type)) % ir::bytes_of(type) == 0;
}

}  // namespace lockstep::arrays
