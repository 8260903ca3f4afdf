// Random array programs: views, writes, loops, reductions and draws, over all dtypes and special values.
#pragma once

#include <lockstep/array.hpp>

namespace lockstep::testing {

/// Runs program number `seed` on the default device, and returns all that it has computed. The program depends on
/// the seed alone.
[[nodiscard]] std::vector<array> run_random_program(std::uint64_t seed);

}  // namespace lockstep::testing
