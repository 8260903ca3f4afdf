// What the integer and predicate instructions compute.
#pragma once

#include <span>

#include "inspect/ptx/analysis/values.hpp"

namespace lockstep::inspect::ptx {

/// The low bits of `number` as a value of this type, extended to 64 bits. Untyped bits count as signed.
[[nodiscard]] std::int64_t as_type(std::int64_t number, const data_type& type);

/// Whether `evaluate` knows this value's operation.
[[nodiscard]] bool is_evaluable(const value& one);

/// The value, given those of its inputs. A division by zero gives 0.
[[nodiscard]] std::int64_t evaluate(const value& one, std::span<const std::int64_t> inputs);

}  // namespace lockstep::inspect::ptx
