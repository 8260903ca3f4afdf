#include "ir/types.hpp"

#include <algorithm>
#include <utility>

namespace lockstep {

std::string_view to_string(dtype type) {
  constexpr std::string_view names[] = {"bool",   "int8",   "int16",   "int32",   "int64",     "uint8",     "uint16",
                                        "uint32", "uint64", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<int>(type)];
}

dtype promote_types(dtype a, dtype b) {
  using namespace ir;
  if (kind_of(a) > kind_of(b)) std::swap(a, b);
  if (kind_of(a) == kind_of(b)) return std::max(a, b);
  if (a == bool_) return b;
  if (is_signed(b)) return a == uint64 ? float64 : std::max(b, signed_type(2 * bytes_of(a)));
  const bool needs_double = a == float64 || (is_integer(a) && bytes_of(a) > 2);
  if (!needs_double) return b;
  return is_complex(b) ? complex128 : float64;
}

}  // namespace lockstep
