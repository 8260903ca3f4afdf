// `lu` and `lu_solve` for matrices so small that a call of LAPACK costs more than the arithmetic. OpenBLAS also takes
// a lock in each call, on which threads that share a stack would wait.
#pragma once

#include "backends/math_libraries.hpp"

namespace lockstep::cpu {

using matrix_function = void (*)(const libraries::factorisation_problem&, const libraries::matrix_places&);

/// Null if the problem is for LAPACK.
[[nodiscard]] matrix_function small_lu_for(const libraries::factorisation_problem& problem);

}  // namespace lockstep::cpu
