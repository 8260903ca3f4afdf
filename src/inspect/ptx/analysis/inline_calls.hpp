// Puts the bodies of called functions into a kernel, so that the analyses see all that a thread runs.
#pragma once

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

/// Whether this is the function that NVIDIA's math library calls for huge arguments of sine and its kin.
[[nodiscard]] bool is_slow_path(std::string_view name);

/// A call stays if it is recursive, indirect or guarded, if its function has no body here or is a slow path, and once
/// the result has grown large. Copies keep their lines, and their locations become inlined ones, which are added to
/// `in`. Nothing if no call could be expanded.
[[nodiscard]] std::optional<function> inline_calls(module& in, const function& kernel);

}  // namespace lockstep::inspect::ptx
