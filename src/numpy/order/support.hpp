// What the functions of this folder share. `call` is the public name for messages, without "ls::".
//
// A flush stores every array that is still held, so a function that waits for a count first lets go of its temporaries.
#pragma once

#include <lockstep/array/joining.hpp>

#include "numpy/shapes/tools.hpp"
#include "trace/primitives.hpp"

namespace lockstep::arrays {

struct result_kind {
  dtype type;
  shape extents;
};

/// Records a routine on dense copies of the operands.
[[nodiscard]] std::vector<array> run_routine(const char* call, ir::routine routine, std::vector<array> operands,
                                             std::initializer_list<result_kind> results);

void require_vector(const char* call, const char* name, const array& a);
void refuse_complex(const char* call, const array& a);

/// The elements of a vector at positions that are known to be inside it.
[[nodiscard]] array pick(const char* call, array vector, const array& positions);
/// The same within each row along the last axis. `positions` has as many axes as `rows`, or more in front.
[[nodiscard]] array pick_in_rows(const char* call, array rows, const array& positions);
/// The slices along an axis, at a vector of such positions.
[[nodiscard]] array slices_at(const char* call, const array& a, int axis, const array& positions);

/// `value`, but reading it throws `value_error` with this problem unless the single boolean `holds`.
[[nodiscard]] array provided(const char* call, const array& holds, std::string_view problem, const array& value);

}  // namespace lockstep::arrays
