// Selection by a mask, in two routines with a scan between them. The values begin at a multiple of their size.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

namespace lockstep::routines {

#include "routines/select/job.h"

[[nodiscard]] ir::prepared_routine pack_mask_on_host(const call_site& site, const kind::pack_mask& asked);
[[nodiscard]] ir::prepared_routine pack_mask_on_gpu(const call_site& site, const kind::pack_mask& asked);
[[nodiscard]] ir::prepared_routine select_on_host(const call_site& site, const kind::select& asked);
[[nodiscard]] ir::prepared_routine select_on_gpu(const call_site& site, const kind::select& asked);

[[nodiscard]] inline bool selects_positions(const call_site& site) { return site.operands.size() == 2; }

[[nodiscard]] inline select_job packing_job(const ir::routine_arguments& given, i64 length) {
  return {given.operands[0], nullptr, at<u32>(given.results[0]), at<i64>(given.results[1]), length, 0};
}

[[nodiscard]] inline select_job selecting_job(const ir::routine_arguments& given, i64 length, i64 room) {
  const std::byte* const values = given.operands.size() > 2 ? given.operands[2] : nullptr;
  return {values, given.results[0], at<u32>(given.operands[0]), at<i64>(given.operands[1]), length, room};
}

}  // namespace lockstep::routines
