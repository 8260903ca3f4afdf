// Scatters whose results do not depend on the order in which threads meet their terms.
#pragma once

#include "routines/call_site.hpp"
#include "routines/combiners.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::routines {

#include "routines/scatter/job.h"

[[nodiscard]] ir::prepared_routine scatter_on_host(const call_site& site, const kind::scatter& asked);
[[nodiscard]] ir::prepared_routine scatter_on_gpu(const call_site& site, const kind::scatter& asked);

/// A sum may have several sets of terms, which passes/joined_scatters.hpp brings together. The cells are then followed
/// by the offsets, the values and the boolean of each set. The sets agree in their sizes and types.
inline constexpr std::size_t operands_of_a_set = 3;

[[nodiscard]] inline std::size_t set_count(const call_site& site) {
  return std::max<std::size_t>((site.operands.size() - 1) / operands_of_a_set, 1);
}

/// Runs what was prepared for one set on each of them.
[[nodiscard]] ir::prepared_routine for_each_set(const call_site& site, ir::prepared_routine single);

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

[[nodiscard]] inline scatter_job with_addresses(scatter_job job, const ir::routine_arguments& given,
                                                std::size_t set = 0) {
  const std::span<std::byte* const> own = given.operands.subspan(1 + set * operands_of_a_set);
  job.cells = given.results[0];
  job.offsets = own[0];
  job.values = own[1];
  job.enabled = own.size() > 2 ? at<u8>(own[2]) : nullptr;
  return job;
}

}  // namespace lockstep::routines
