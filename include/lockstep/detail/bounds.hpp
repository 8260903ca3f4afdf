// Index checks that exist only under `lockstep run --check`. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/annotations.hpp>
#include <lockstep/detail/kernel_abi.hpp>

namespace lockstep::detail {

#ifdef LOCKSTEP_CHECK
extern "C" void lockstep_check_bad_index(long long index, long long size);
#endif

LS_FN constexpr index_t checked_index(index_t index, [[maybe_unused]] index_t size) {
#ifdef LOCKSTEP_CHECK
  if (index < 0 || index >= size) lockstep_check_bad_index(index, size);
#endif
  return index;
}

}  // namespace lockstep::detail
