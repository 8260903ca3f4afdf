// Which combiners suit which types.
#pragma once

#include "trace/checks.hpp"
#include "trace/primitives.hpp"

namespace lockstep::arrays {

/// The combiner that does the same to this type in a routine. Throws `type_error` if there is none.
[[nodiscard]] inline combiner combiner_for(const char* call, combiner how, dtype type) {
  const bool is_bitwise = how == combiner::bitwise_and || how == combiner::bitwise_or || how == combiner::bitwise_xor;
  if (is_bitwise && ir::is_inexact(type))
    fail<type_error>(call, "a bitwise operation needs integers or booleans, not {}", to_string(type));
  if (type != bool_) return how;
  return how == combiner::add ? combiner::bitwise_or : how == combiner::multiply ? combiner::bitwise_and : how;
}

}  // namespace lockstep::arrays
