// What the library knows of a kernel's parameter, so that it can count and mirror the memory behind it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lockstep::detail {

enum class value_class : std::uint8_t { signed_integer, unsigned_integer, real, other };

struct value_form {
  value_class kind;
  std::size_t bytes;
  bool may_hold_address;
};

struct parameter_form {
  std::size_t bytes;
  int rank;            ///< 0 for a span, -1 for what is neither a span nor an mdspan
  bool writes;         ///< to the elements
  value_form element;  ///< or the parameter itself, if it has none
};

}  // namespace lockstep::detail
