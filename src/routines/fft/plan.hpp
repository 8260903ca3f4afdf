// The steps of one transform, and their table of factors.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"

namespace lockstep::routines::fft {

#include "routines/fft/job.h"

/// Complex doubles, as their parts in turn.
using table = std::vector<double>;

/// The table that a transform's steps read. It comes from our own sine and cosine, so that all hosts agree.
[[nodiscard]] table factors_for(ir::transform what, std::int64_t length);

/// The steps of a transform, for an array of shape (outer, length, inner).
struct plan {
  plan(const call_site& site, const kind::fft& asked);

  dtype part;
  std::int64_t outer, inner;
  std::vector<fft_step> steps;
  double scale;  ///< of the result

  [[nodiscard]] double scale_of(std::size_t k) const { return k + 1 == steps.size() ? scale : 1; }
  /// Of a line between two steps.
  [[nodiscard]] std::int64_t longest() const;
  [[nodiscard]] std::int64_t element_bytes() const { return std::int64_t{2} * ir::bytes_of(part); }
  /// Scratch for running each step over the whole array, and where step `k` then writes.
  [[nodiscard]] std::size_t staging_bytes() const;
  [[nodiscard]] std::byte* target_of(std::size_t k, const ir::routine_arguments& at) const;
};

/// Transforms one line here and now. The steps keep its length.
void transform_now(std::span<const fft_step> steps, const table& factors, table& line);

}  // namespace lockstep::routines::fft
