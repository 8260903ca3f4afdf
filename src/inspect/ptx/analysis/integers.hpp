// What the integer and predicate instructions compute.
#pragma once

#include <span>

#include "inspect/ptx/analysis/values.hpp"

namespace lockstep::inspect::ptx {

/// The low bits of `number`, extended by their sign.
[[nodiscard]] std::int64_t sign_extended(std::int64_t number, int bits);

/// Whether `evaluate` knows this value's operation.
[[nodiscard]] bool is_evaluable(const value& one);

/// The value, given those of its inputs. A division by zero gives 0.
[[nodiscard]] std::int64_t evaluate(const value& one, std::span<const std::int64_t> inputs);

}  // namespace lockstep::inspect::ptx
