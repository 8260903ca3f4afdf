// The checks that many operations share. `call` is the public name for messages, without "ls::".
#pragma once

#include <lockstep/error.hpp>

#include "trace/state.hpp"

#include <fmt/core.h>

namespace lockstep::arrays {

template <class Error, class... Values>
[[noreturn]] void fail(const char* call, fmt::format_string<Values...> problem, Values&&... values) {
  throw Error(fmt::format("ls::{}: {}", call, fmt::format(problem, std::forward<Values>(values)...)));
}

template <class Error>
void check_rank(const char* call, std::int64_t rank) {
  if (rank > ir::max_rank)
    fail<Error>(call, "an array has at most {} axes, not {}; join some with ls::reshape", ir::max_rank, rank);
}

void require_rank(const char* call, const array& a, int least);

/// From 0, also for an axis that counts from the last.
[[nodiscard]] int checked_axis(const char* call, std::int64_t axis, const ir::layout* of);

// These need the recorder's lock.

/// The dense layout of a shape that an array can have.
[[nodiscard]] const ir::layout* checked_shape(const char* call, const shape& extents);
[[nodiscard]] const ir::layout* common_shape(const char* call, const ir::layout* a, const ir::layout* b);

void require_same_device(const char* call, const runtime::device& a, const runtime::device& b);

}  // namespace lockstep::arrays
