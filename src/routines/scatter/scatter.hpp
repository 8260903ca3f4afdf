// Scatters whose results do not depend on the order in which threads meet their terms.
#pragma once

#include "routines/call_site.hpp"
#include "routines/combiners.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

#include <bit>

namespace lockstep::routines {

#include "routines/scatter/job.h"

[[nodiscard]] ir::prepared_routine scatter_on_host(const call_site& site, const kind::scatter& asked);
[[nodiscard]] ir::prepared_routine scatter_on_gpu(const call_site& site, const kind::scatter& asked);

/// Whether the device needs the terms sorted by offset: where their order shows, or no atomic is wide enough.
[[nodiscard]] bool needs_sorted_terms(const runtime::code_target& target, combiner how, dtype type);

/// Without addresses.
[[nodiscard]] inline scatter_job scatter_job_at(const call_site& site) {
  const i64 cells = site.operands[0].shape->size, terms = site.operands[1].shape->size;
  const auto term_bits = static_cast<i64>(std::bit_width(static_cast<u64>(terms)));
  const bool hashed = cells / 8 > terms;
  scatter_job job{};
  job.terms = terms;
  job.slots = hashed ? i64{2} << term_bits : cells;
  job.value_step = site.operands[2].shape->size == 1 ? 0 : 1;
  job.limb_width = 62 - term_bits;
  job.hash_shift = hashed ? 63 - term_bits : 0;
  return job;
}

[[nodiscard]] inline scatter_job with_addresses(scatter_job job, const ir::routine_arguments& given) {
  job.cells = given.results[0];
  job.offsets = given.operands[1];
  job.values = given.operands[2];
  job.enabled = given.operands.size() > 3 ? at<u8>(given.operands[3]) : nullptr;
  return job;
}

}  // namespace lockstep::routines
