// What an implementation of a routine is prepared for.
#pragma once

#include "ir/graph/routine.hpp"
#include "runtime/backend.hpp"

namespace lockstep::routines {

namespace kind = ir::routine_kind;

/// A plan keeps what it has prepared, but the interpreter prepares for every run, so what is costly belongs in a cache.
/// Any thread may prepare, without the recorder's lock, so an implementation reads layouts but interns none. They may
/// be dropped before queued work runs, which must copy what it needs of them.
struct call_site {
  runtime::device& device;
  math_mode mode;
  std::span<const ir::value_type> operands;  ///< each with its view's strides
  std::span<const ir::value_type> results;
};

}  // namespace lockstep::routines
