// The steps of one transform, their table of factors, and how each kind of device runs them.
#pragma once

#include "routines/call_site.hpp"
#include "routines/fft/steps.hpp"

namespace lockstep::routines::fft {

/// Complex doubles, as their parts in turn.
using table = std::vector<double>;

/// The table that a transform's steps read. It comes from our own sine and cosine, so that all hosts agree.
[[nodiscard]] table factors_for(ir::transform what, std::int64_t length);

/// The steps of a transform, for an array of shape (outer, length, inner).
struct job {
  job(const call_site& site, const kind::fft& asked);

  dtype part;
  std::int64_t outer, inner;
  std::vector<step> steps;

  /// Of a line between two steps.
  [[nodiscard]] std::int64_t longest() const;
  [[nodiscard]] std::int64_t element_bytes() const { return std::int64_t{2} * ir::bytes_of(part); }
  /// Scratch for running each step over the whole array, and where step `k` then writes.
  [[nodiscard]] std::size_t staging_bytes() const;
  [[nodiscard]] std::byte* target_of(std::size_t k, const ir::routine_arguments& at) const;
};

[[nodiscard]] ir::prepared_routine prepare_on_opencl(runtime::device& on, math_mode mode, job work);

/// Transforms one line here and now. The steps keep its length.
void transform_now(std::span<const step> steps, const table& factors, table& line);

/// The text of steps.hpp, without its includes.
extern const char* const steps_text;

}  // namespace lockstep::routines::fft
