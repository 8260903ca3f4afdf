// Scans, sorts, scatters, selections and searches: each is the `prepare` of an `ir::routine`. Operands are dense.
#pragma once

#include <lockstep/array/indexing.hpp>

#include "routines/call_site.hpp"
#include "runtime/abilities.hpp"

namespace lockstep::order {

namespace kind = ir::routine_kind;

/// Parameters: a `combiner`, and the axis. No booleans are added or multiplied.
[[nodiscard]] ir::prepared_routine scan(const routines::call_site& site, const kind::scan& asked);

/// Of booleans. Results: their bits as uint32, 32 words for each `select_job::tile`, and each tile's count as int64.
[[nodiscard]] ir::prepared_routine pack_mask(const routines::call_site& site, const kind::pack_mask& asked);
/// Operands: those words, the running sums of those counts, and perhaps values. Result: the selected values, or else
/// their positions. Parameter: the length of the mask.
[[nodiscard]] ir::prepared_routine select(const routines::call_site& site, const kind::select& asked);

/// Operands: cells, offsets, values (one, or one for each offset) and perhaps a boolean that enables it. Parameter: a
/// `combiner`. A negative offset is skipped.
[[nodiscard]] ir::prepared_routine scatter(const routines::call_site& site, const kind::scatter& asked);
/// Whether a GPU needs the terms of a scatter sorted by offset: where their order shows, or no atomic is wide enough.
[[nodiscard]] constexpr bool needs_runs(combiner how, dtype type, unsigned lacks) {
  return how != combiner::assign && how != combiner::add &&
         (ir::is_complex(type) || (ir::is_float(type) && how == combiner::multiply) ||
          (ir::bytes_of(type) == 8 && (lacks & runtime::wide_atomics) != 0));
}

/// Stable, along the last axis, of any type that is not complex. Parameters: whether the result is the positions and
/// not the elements, and whether to descend.
[[nodiscard]] ir::prepared_routine sort(const routines::call_site& site, const kind::sort& asked);

/// Operands: a sorted table, and values of its type. Result: int64. Parameter: whether to pass equal elements.
[[nodiscard]] ir::prepared_routine search(const routines::call_site& site, const kind::search& asked);
/// Operands: real edges, and values of their type. Result: each value's bin as int32, or -1.
[[nodiscard]] ir::prepared_routine find_bins(const routines::call_site& site, const kind::find_bins& asked);
/// The same operands, with at most `most_counted_bins` bins. Result: each bin's count as int64.
[[nodiscard]] ir::prepared_routine count_bins(const routines::call_site& site, const kind::count_bins& asked);

/// What fits a GPU's shared memory, beside its edges.
inline constexpr int most_counted_bins = kind::count_bins::most_bins;

}  // namespace lockstep::order
