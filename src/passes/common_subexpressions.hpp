// Computes once what a program has written twice.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Numbers the values of the graph, and drops a repeated node where that pays:
///
/// - a reduction, a routine or a costly function, always;
/// - a cheap node only if no kernel need end between the two, since computing it again beats a trip through memory;
/// - a node that is equal only because two scalars are, never for less than a function of the math library, and only
///   as the graph was merged the first time. So new numbers can give a graph one more kernel, but no third.
///
/// Nothing is merged across a loop, and outputs stay distinct.
bool merge_common_subexpressions(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
