// Lets a matrix whose diagonal is overwritten, as the distances between all pairs often are, fuse with its readers.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Turns a write to the whole diagonal of a square matrix into a `where` by the row and the column, if that matrix is
/// computed elementwise. A matrix that is in memory anyway is written in place.
bool inline_diagonal_writes(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
