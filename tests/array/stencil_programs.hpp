// Time loops over grids, written as their users write them.
#pragma once

#include <lockstep/array.hpp>

#include <span>

namespace lockstep::testing {

struct stencil_program {
  const char* name;
  int rank;
  /// Takes the steps on a grid with about these extents, and returns all its fields.
  std::vector<array> (*run)(const std::vector<std::int64_t>& extents, int steps);
};

/// Each must take several steps a pass.
[[nodiscard]] std::span<const stencil_program> stencil_programs();

/// A random loop of slices, rolls, pads, edges, swaps, strided sweeps, lists of cells and reductions on the default
/// device. It depends on the seed alone, and is usually a stencil.
[[nodiscard]] std::vector<array> run_random_stencil(std::uint64_t seed);

/// Random strided writes to one grid in straight code, with work before them and after them.
[[nodiscard]] std::vector<array> run_random_sweeps(std::uint64_t seed);

/// Random loops for arrays with a short axis of components, which the loop takes apart, joins and reduces.
[[nodiscard]] std::vector<array> run_random_vectors(std::uint64_t seed);

/// Numbers from 0 up to 1, made on the host so that nothing is compiled for them.
[[nodiscard]] array noise(const std::vector<std::int64_t>& of, dtype type = float32, unsigned seed = 1);

}  // namespace lockstep::testing
