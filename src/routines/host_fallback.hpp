// For a device that has no library of its own.
#pragma once

#include "backends/math_libraries.hpp"

namespace lockstep::routines {

/// Copies the operands to the CPU, factorises there, and copies the results back. It says so once, and a run waits.
[[nodiscard]] ir::prepared_routine factorise_on_cpu(const ir::routine_site& site,
                                                    const libraries::factorisation_problem& problem);

}  // namespace lockstep::routines
