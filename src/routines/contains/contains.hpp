// Whether values are members of a set.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::routines {

#include "routines/contains/job.h"

[[nodiscard]] ir::prepared_routine contains_on_host(const call_site& site, const kind::contains& asked);
[[nodiscard]] ir::prepared_routine contains_on_gpu(const call_site& site, const kind::contains& asked);

/// Calls `queue(job)` for each run, with an empty table.
template <class Queue>
[[nodiscard]] ir::prepared_routine prepared_contains(const call_site& site, Queue queue) {
  // A table that stays in the nearest caches may as well be nearly empty, so that most searches end at their first
  // slot.
  constexpr i64 roomy_members = 1 << 14, spare_room = 16;
  const i64 members = site.operands[0].shape->size, count = site.operands[1].shape->size;
  const i64 room = std::max(members, std::min({spare_room * members, roomy_members, count}));
  const auto position_bits = static_cast<i64>(std::bit_width(static_cast<u64>(room)));
  const std::size_t bytes = 2 * sizeof(u32) << position_bits;
  return {bytes, [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            clear(*stream, given.scratch, bytes);
            queue(contains_job{given.operands[0], given.operands[1], at<u8>(given.results[0]), at<u32>(given.scratch),
                               members, count, position_bits});
          }};
}

}  // namespace lockstep::routines
