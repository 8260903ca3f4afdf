#include "ir/types.hpp"

#include <algorithm>
#include <utility>

namespace lockstep {

static_assert(std::ranges::all_of(detail::dtype_table,
                                  [](const detail::dtype_traits& row) { return &row == &detail::traits_of(row.type); }),
              "the rows of the dtype table are in the order of the enumeration");

dtype promote_types(dtype a, dtype b) {
  using namespace ir;
  if (a == b) return a;
  if (!casts_within_kind(a, b)) std::swap(a, b);
  if (a == bool_) return b;
  // Only a type twice as wide holds all the values of an integer of another kind.
  const bool must_widen = is_integer(a) && kind_of(a) != kind_of(b);
  const int part_bytes = std::max(bytes_of(part_type(a)) * (must_widen ? 2 : 1), bytes_of(part_type(b)));
  if (is_integer(b) && part_bytes > bytes_of(int64)) return float64;
  return detail::find_dtype(kind_of(b), part_bytes * part_count(b));
}

}  // namespace lockstep
