// Stable sorts along the last axis.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"

namespace lockstep::routines {

#include "routines/sort/job.h"

[[nodiscard]] ir::prepared_routine sort_on_host(const call_site& site, const kind::sort& asked);
[[nodiscard]] ir::prepared_routine sort_on_gpu(const call_site& site, const kind::sort& asked);

/// Without addresses.
[[nodiscard]] inline sort_job job_at(const call_site& site, const kind::sort& asked) {
  const auto [type, all] = site.operands[0];
  const u64 sign = ir::is_signed(type) ? u64{1} << (ir::bits_of(type) - 1) : 0;
  sort_job job{};
  job.length = all->shape[all->rank() - 1];
  job.rows = all->size / job.length;
  job.flip = asked.descending ? ~sign : sign;
  return job;
}

[[nodiscard]] inline sort_job with_addresses(sort_job job, const ir::routine_arguments& given, bool positions) {
  job.in = given.operands[0];
  job.out = positions ? nullptr : given.results[0];
  job.positions_out = positions ? given.results[0] : nullptr;
  return job;
}

}  // namespace lockstep::routines
